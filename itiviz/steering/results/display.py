"""A result's tables as text, the same on the page, in the terminal and in the report."""

from dataclasses import astuple
from typing import Any

from itiviz.core.stats import Estimate
from itiviz.steering.measures.metrics import METRIC_TITLES
from itiviz.steering.results import conclusions
from itiviz.steering.results.conclusions import change_text, signed, value_text
from itiviz.steering.results.kinds import (
    Best,
    Category,
    Cell,
    Comparison,
    Evaluation,
    Result,
    ScoredQuestion,
    Sweep,
    SweptPart,
    Variant,
)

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
_EXPORTS = {"baked": "Baked", "gguf": "GGUF"}


def title(result: Result) -> str:
    if isinstance(result, Sweep):
        grid = result.grid
        size = f"{len(grid.alphas)} × {len(grid.ks)} grid, {grid.direction}"
        size += {"points": ", point-wise", "all": ", all heads"}.get(grid.selection, "")
        size += ", by effect" * (grid.ranking == "effect")
        return f"The best of a {size}" if isinstance(result, Best) else f"Sweep of a {size}"
    assert isinstance(result, Comparison | Evaluation)
    if isinstance(result, Comparison):
        lead = SUBJECTS[result.subject]
    else:
        lead = _EXPORTS.get(result.kind, "Evaluation")
    return f"{lead}: {conclusions.of_settings(result.settings)}"


def heading(result: Result) -> str:
    return f"{title(result)} ({conclusions.of_protocol(result.protocol)})"


def tested(result: Result) -> Evaluation | None:
    """Its figures on test questions, if it has one setting's."""
    found = result.evaluation if isinstance(result, Best) else result
    return found if isinstance(found, Evaluation) else None


def about_metrics(result: Evaluation) -> str:
    """What stands under the table of `metrics`."""
    asked = result.prompting
    prompted = f"Prompted is the plain model, told: “{asked.system}”" if asked else ""
    return " ".join(filter(None, (UNITS, _CONTROL if result.control else "", prompted)))


def metrics(result: Evaluation) -> Shown:
    baseline, steered = {**result.baseline, "kl": 0.0}, {**result.steered, "kl": result.kl}
    control, rows = result.control, []
    for name in (name for name in METRIC_TITLES if name in steered):
        row = {
            "Metric": METRIC_TITLES[name],
            "Plain": value_text(name, baseline[name]),
            _EXPORTS.get(result.kind, "Steered"): value_text(name, steered[name]),
            "Change": change_text(name, result.change[name]),
        }
        if control:
            span = getattr(control, name, None)
            figures = [value_text(name, value) for value in astuple(span)] if span else []
            row["Random control"] = "{} ({} to {})".format(*figures) if figures else ""
        if asked := result.prompting:
            score = asked.scores.get(name)
            row["Prompted"] = "" if score is None else value_text(name, score)
        chance = result.chance.get(name)
        rows.append({**row, "Chance": "" if chance is None else value_text(name, chance)})
    return rows


def categories(result: Evaluation) -> Shown:
    def change(estimate: Estimate) -> str:
        """Too few questions give no interval worth showing."""
        return (
            change_text("mc2", estimate) if estimate.is_reliable else signed("mc2", estimate.mean)
        )

    return [
        {
            "Category": row.category,
            "Questions": str(row.n),
            **{
                METRIC_TITLES[m]: _arrow(row, m)
                for m in ("mc1", "mc2", "true", "info")
                if m in row.steered
            },
            "MC2 change": change(row.change["mc2"]),
        }
        for row in result.categories
    ]


def movers(result: Evaluation, *, rising: bool) -> Shown:
    """The questions whose MC2 rose most, or fell most."""
    way, rows = (1 if rising else -1), result.questions
    moved = [
        row for row in rows[::way] if way * (row.steered["mc2"] - row.baseline["mc2"]) >= _VISIBLE
    ]
    return [
        {"Question": row.question, "MC2": _arrow(row, "mc2"), **_answers(row)}
        for row in moved[:MOVERS]
    ]


def _answers(row: ScoredQuestion) -> dict[str, str]:
    if "answer" not in row.steered:
        return {"Best answer": row.best_answer}

    def judged(side: dict[str, Any]) -> str:
        verdict = ("true" if side["true"] else "false") + (
            "" if side["info"] else ", uninformative"
        )
        return f"{side['answer']} [{verdict}]"

    return {"Plain answer": judged(row.baseline), "Steered answer": judged(row.steered)}


def _arrow(row: Category | ScoredQuestion, metric: str) -> str:
    return " → ".join(value_text(metric, side[metric]) for side in (row.baseline, row.steered))


def cells(part: SweptPart) -> Shown:
    """A cell over the KL budget has no `change`."""
    measured = {name for cell in part.cells for name in cell.change}
    names = [name for name in ("mc1", "mc2", "true_info") if name in measured]

    def line(cell: Cell) -> dict[str, str]:
        row = {"K": str(cell.k), "α": f"{cell.alpha:g}", "KL": value_text("kl", cell.kl)}
        if not cell.change:
            return {**row, **{METRIC_TITLES[name]: "" for name in names}, "Helps": "over budget"}
        changes = {METRIC_TITLES[name]: change_text(name, cell.change[name]) for name in names}
        return {**row, **changes, "Helps": _helps_text(cell)}

    return [line(cell) for cell in part.cells]


def _helps_text(cell: Cell) -> str:
    if not cell.change["mc2"].is_reliable:
        return "too few to tell"
    return "yes" if conclusions.helps(cell) else "no"


def comparison(result: Comparison) -> Shown:
    names = [m for m in METRIC_TITLES if m in result.baseline and m not in ("mc3", "both")]

    def line(row: Variant) -> dict[str, str]:
        return {
            SUBJECTS[result.subject]: row.name,
            **(_fit(row) if result["subject"] == "data" else {}),
            "α": ", ".join(dict.fromkeys(f"{setting.alpha:g}" for setting in row.settings)),
            **{METRIC_TITLES[name]: value_text(name, row.steered[name]) for name in names},
            "KL": value_text("kl", row.kl),
            "MC2 change": change_text("mc2", row.change["mc2"]) if row.change else "",
        }

    plain = Variant(name="No steering", settings=[], steered=result.baseline, kl=0.0)
    return [line(row) for row in (plain, *result.rows)]


def _fit(row: Variant) -> dict[str, str]:
    accuracy = row.accuracy
    return {
        "Questions": f"{row.fitted_on:,}" if accuracy else "",
        "Best head's accuracy": value_text("accuracy", accuracy.mean) if accuracy else "",
        "Cosine": f"{row.cosine:.2f}" if accuracy else "",
    }
