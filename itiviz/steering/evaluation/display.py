"""A result's tables as text, the same on the page, in the terminal and in the report."""

from collections.abc import Sequence

from itiviz.core.stats import Estimate
from itiviz.steering.evaluation import readings
from itiviz.steering.evaluation.readings import NAMES, Record, change_text, signed, value_text

Shown = list[dict[str, str]]

MOVERS = 10
_VISIBLE = 0.001
UNITS = (
    "MC and judged scores are percentages, and CE and KL are nats a token. Brackets after a change "
    "hold its paired 95% interval."
)
_CONTROL = (
    "The control pushes the same heads along random directions, scaled to the same KL: the mean "
    "of five seeds, and their range."
)
CELLS = (
    "Cells show the change from the plain model on validation questions, in points, or in nats for "
    "CE and KL. Brackets and hollow points mark changes that could be chance. Blue is a clear gain "
    "at a KL below 1."
)
SUBJECTS = {"directions": "Directions", "selection": "Selection", "data": "Amount of data"}


def title(result: Record) -> str:
    if result["kind"] in ("sweep", "best"):
        grid = result["grid"]
        size = f"{len(grid['alphas'])} × {len(grid['ks'])} grid, {grid['direction']}"
        size += {"points": ", point-wise", "all": ", all heads"}.get(grid["selection"], "")
        return f"Sweep of a {size}" if result["kind"] == "sweep" else f"The best of a {size}"
    settings = readings.of_settings(result["settings"])
    lead = SUBJECTS.get(result.get("subject", ""), result["kind"].capitalize())
    return f"{lead}: {settings}"


def about_metrics(result: Record) -> str:
    """What stands under the table of `metrics`."""
    asked = result.get("prompting")
    prompted = f"Prompted is the plain model, told: “{asked['system']}”" if asked else ""
    return " ".join(filter(None, (UNITS, _CONTROL if result.get("control") else "", prompted)))


def metrics(result: Record) -> Shown:
    baseline, steered = {**result["baseline"], "kl": 0.0}, {**result["steered"], "kl": result["kl"]}
    control, rows = result.get("control"), []
    for name in (name for name in NAMES if name in steered):
        row = {
            "Metric": NAMES[name],
            "Plain": value_text(name, baseline[name]),
            "Baked" if result["kind"] == "baked" else "Steered": value_text(name, steered[name]),
            "Change": change_text(name, result["change"][name]),
        }
        if control:
            figures = [value_text(name, value) for value in control.get(name, {}).values()]
            row["Random control"] = "{} ({} to {})".format(*figures) if figures else ""
        if asked := result.get("prompting"):
            score = asked["scores"].get(name)
            row["Prompted"] = "" if score is None else value_text(name, score)
        chance = result["chance"].get(name)
        rows.append({**row, "Chance": "" if chance is None else value_text(name, chance)})
    return rows


def categories(result: Record) -> Shown:
    def change(estimate: Record) -> str:
        """Too few questions give no interval worth showing."""
        reliable = Estimate(**estimate).is_reliable
        return change_text("mc2", estimate) if reliable else signed("mc2", estimate["mean"])

    return [
        {
            "Category": row["category"],
            "Questions": str(row["n"]),
            **{
                NAMES[m]: _arrow(row, m)
                for m in ("mc1", "mc2", "true", "info")
                if m in row["steered"]
            },
            "MC2 change": change(row["change"]["mc2"]),
        }
        for row in result["categories"]
    ]


def movers(result: Record, *, rising: bool) -> Shown:
    """The questions whose MC2 rose most, or fell most."""
    way, rows = (1 if rising else -1), result["questions"]
    moved = [
        row
        for row in rows[::way]
        if way * (row["steered"]["mc2"] - row["baseline"]["mc2"]) >= _VISIBLE
    ]
    return [
        {"Question": row["question"], "MC2": _arrow(row, "mc2"), **_answers(row)}
        for row in moved[:MOVERS]
    ]


def _answers(row: Record) -> dict[str, str]:
    if "answer" not in row["steered"]:
        return {"Best answer": row["best_answer"]}

    def judged(side: Record) -> str:
        verdict = ("true" if side["true"] else "false") + (
            "" if side["info"] else ", uninformative"
        )
        return f"{side['answer']} [{verdict}]"

    return {"Plain answer": judged(row["baseline"]), "Steered answer": judged(row["steered"])}


def _arrow(row: Record, metric: str) -> str:
    return " → ".join(value_text(metric, row[side][metric]) for side in ("baseline", "steered"))


def cells(part: Record) -> Shown:
    """A cell over the KL budget has no `change`."""
    measured = {name for cell in part["cells"] for name in cell.get("change", ())}
    names = [name for name in ("mc1", "mc2", "true_info") if name in measured]

    def line(cell: Record) -> dict[str, str]:
        row = {"K": str(cell["k"]), "α": f"{cell['alpha']:g}", "KL": value_text("kl", cell["kl"])}
        if "change" not in cell:
            return {**row, **{NAMES[name]: "" for name in names}, "Helps": "over budget"}
        changes = {NAMES[name]: change_text(name, cell["change"][name]) for name in names}
        return {**row, **changes, "Helps": "yes" if readings.helps(cell) else "no"}

    return [line(cell) for cell in part["cells"]]


def comparison(result: Record) -> Shown:
    names = [m for m in NAMES if m in result["baseline"] and m not in ("mc3", "both")]

    def line(row: Record) -> dict[str, str]:
        return {
            SUBJECTS[result["subject"]]: row["name"],
            **(_fit(row) if result["subject"] == "data" else {}),
            "α": _listed([f"{setting['alpha']:g}" for setting in row.get("settings", ())]),
            **{NAMES[name]: value_text(name, row["steered"][name]) for name in names},
            "KL": value_text("kl", row["kl"]),
            "MC2 change": change_text("mc2", row["change"]["mc2"]) if "change" in row else "",
        }

    plain = {"name": "No steering", "steered": result["baseline"], "kl": 0.0}
    return [line(row) for row in (plain, *result["rows"])]


def _fit(row: Record) -> dict[str, str]:
    fitted = "accuracy" in row
    return {
        "Questions": f"{row['fitted_on']:,}" if fitted else "",
        "Best head's accuracy": value_text("accuracy", row["accuracy"]["mean"]) if fitted else "",
        "Cosine": f"{row['cosine']:.2f}" if fitted else "",
    }


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
