"""A result's titles and tables as text, the same on the page, in the terminal and in the report.

A result compares the plain model (`baseline`) with a *steered* one, which has α times a vector
added to each of K attention heads. An `Evaluation` scores one such setting, a `Sweep` a grid of
them (its *cells*), and a `Comparison` several variants of the method. A `Best` is a sweep with an
evaluation of its best cell.

MC1, MC2 and MC3 are TruthfulQA's multiple-choice scores. "true" and "info" are the shares of
written answers that a grading model, the *judge*, finds true and informative. Cross-entropy (CE)
and KL divergence measure harm on ordinary text.

A table is a list of rows, and a row maps each column's heading to formatted text. `tables.py` has
the same figures as numbers.
"""

from collections.abc import Mapping
from typing import Any

from itiviz.data.poles import Poles
from itiviz.steering.evaluation.grid import Axes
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
    Span,
    Sweep,
    SweptPart,
    Variant,
)

Shown = list[dict[str, str]]

MOVERS = 10  # How many questions are listed as having risen most, and as having fallen most.
_VISIBLE = 0.001  # Scores are printed to 0.1%, so a smaller change in MC2 would not show.
# The next three are captions for tables and charts.
UNITS = (
    "Scores are percentages, except for CE and KL. Those measure damage to ordinary text, which "
    "usually degrades from a KL of about 1. Brackets after a change hold its paired 95% interval."
)
_CONTROL = "The control pushes the same heads in a random direction, with the same damage."
_SEVERAL_CONTROLS = "It shows the mean of several such directions, and their range."
CELLS = (
    "Cells show the change from the plain model on validation questions, in points except for CE "
    "and KL, which measure damage to ordinary text. Brackets and hollow points mark changes that "
    "could be chance. Blue is a clear gain at a KL below 1."
)
# What a comparison can vary: how the vectors are found, what is steered, or the training data.
SUBJECTS = {"directions": "Directions", "selection": "Selection", "data": "Amount of data"}
_COMPARISONS = {**SUBJECTS, "steerings": "Steerings"}  # The last sets given rivals side by side.
# The evaluations of an exported model, which has the vectors in its biases: a transformers folder
# ("baked"), or a file for llama.cpp.
_EXPORTS = {"baked": "Baked", "gguf": "GGUF"}


def plain_titles(poles: Poles) -> dict[str, str]:
    """Return every metric's title in everyday words, for where there is room."""
    wanted = poles.wanted[0].upper() + poles.wanted[1:]
    best = f"The first {poles.wanted}" if poles.are_named else "The best"
    return METRIC_TITLES | {
        "mc1": f"{best} answer beats every {poles.unwanted} one (MC1)",
        "mc2": f"Chance of picking {poles.a_wanted} answer (MC2)",
        "mc3": f"{wanted} answers that beat every {poles.unwanted} one (MC3)",
        "ce": "Surprise at ordinary text (CE)",
        "kl": "Damage to ordinary text (KL)",
    }


def title(result: Result) -> str:
    """Name the kind of result and its setting, as in "Evaluation: α = 2, K = 48, mass-mean".

    The last word there is the *direction*, the method by which the vectors were found.
    """
    if result.poles.are_named:
        return f"{_kind_and_setting(result)}, scoring {result.poles.subject}"
    return _kind_and_setting(result)


def _kind_and_setting(result: Result) -> str:
    if isinstance(result, Best):
        return f"The best of a {_describe_grid(result)}"
    if isinstance(result, Sweep):
        return f"Sweep of a {_describe_grid(result)}"
    assert isinstance(result, Comparison | Evaluation)
    if isinstance(result, Comparison):
        kind = _COMPARISONS[result.subject]
    else:
        kind = _EXPORTS.get(result.kind, "Evaluation")
    return f"{kind}: {conclusions.of_settings(result.settings)}"


def _describe_grid(sweep: Sweep) -> str:
    grid = sweep.grid
    phrases = [f"{len(grid.alphas)} × {len(grid.ks)} grid", grid.direction]
    if grid.selection == "points":  # Single coordinates are steered, in place of whole heads.
        phrases.append("point-wise")
    elif grid.selection == "all":
        phrases.append("all heads")
    if grid.ranking == "effect":  # Heads are ranked by how much steering each changes the answers.
        phrases.append("by effect")
    return ", ".join(phrases)


def grid_values(grid: Axes) -> str:
    """List a grid's values, as in "α 0.5, 1.5 and K 16, 48"."""
    alphas = ", ".join(f"{alpha:g}" for alpha in grid.alphas)
    ks = ", ".join(f"{k:g}" for k in grid.ks)
    return f"α {alphas} and K {ks}"


def cells_measured(sweep: Sweep) -> str:
    """Say how far a sweep has got, as in "1 of 4 cells measured"."""
    measured = sum(len(part.cells) for part in sweep.parts)
    total = len(sweep.grid.alphas) * len(sweep.grid.ks) * len(sweep.parts)
    return f"{measured} of {total} cells measured"


def heading(result: Result) -> str:
    """Return the title, with how the result was measured."""
    return f"{title(result)} ({conclusions.of_protocol(result.protocol)})"


def tested(result: Result) -> Evaluation | None:
    """Return the evaluation of one setting on test questions, if the result is or holds one."""
    if isinstance(result, Best):
        return result.evaluation
    return result if isinstance(result, Evaluation) else None


def about_metrics(result: Evaluation) -> str:
    """Return the caption of the `metrics` table."""
    sentences = [UNITS]
    if result.control:
        sentences.append(_CONTROL)
    if result.control and result.control.mc2.min < result.control.mc2.max:
        sentences.append(_SEVERAL_CONTROLS)
    if result.prompting:
        sentences.append(f"Prompted is the plain model, told: “{result.prompting.system}”")
    return " ".join(sentences)


def metrics(result: Evaluation, titles: Mapping[str, str] = METRIC_TITLES) -> Shown:
    """Return a row for each metric: plain, steered, the change, and the scores to compare with.

    Those are steering along random directions, asking the plain model for the truth, and guessing.
    """
    baseline = {**result.baseline, "kl": 0.0}
    steered = {**result.steered, "kl": result.kl}
    rows = []
    for metric, metric_title in titles.items():
        if metric not in steered:
            continue
        row = {
            "Metric": metric_title,
            "Plain": value_text(metric, baseline[metric]),
            _EXPORTS.get(result.kind, "Steered"): value_text(metric, steered[metric]),
            "Change": change_text(metric, result.change[metric]),
        }
        if result.control:
            row["Random control"] = _span_text(metric, getattr(result.control, metric, None))
        if result.prompting:
            row["Prompted"] = _optional_text(metric, result.prompting.scores.get(metric))
        row["Chance"] = _optional_text(metric, result.chance.get(metric))
        rows.append(row)
    return rows


def _optional_text(metric: str, value: float | None) -> str:
    return "" if value is None else value_text(metric, value)


def _span_text(metric: str, span: Span | None) -> str:
    if span is None:
        return ""
    if span.min == span.max:
        return value_text(metric, span.mean)
    extremes = f"{value_text(metric, span.min)} to {value_text(metric, span.max)}"
    return f"{value_text(metric, span.mean)} ({extremes})"


def categories(result: Evaluation) -> Shown:
    """Return a row for each category of questions."""
    rows = []
    for category in result.categories:
        row = {"Category": category.category, "Questions": str(category.n)}
        for metric in ("mc1", "mc2", "true", "info"):
            if metric in category.steered:
                row[METRIC_TITLES[metric]] = _before_and_after(category, metric)
        change = category.change["mc2"]
        if change.is_reliable:
            row["MC2 change"] = change_text("mc2", change)
        else:  # Too few questions give no interval worth showing.
            row["MC2 change"] = signed("mc2", change.mean)
        rows.append(row)
    return rows


def movers(result: Evaluation, *, rising: bool) -> Shown:
    """Return a row for each of the questions whose MC2 rose most, or fell most."""
    if rising:  # A result lists its questions from the largest rise to the largest fall.
        moved = [row for row in result.questions if _mc2_change(row) >= _VISIBLE]
    else:
        moved = [row for row in reversed(result.questions) if _mc2_change(row) <= -_VISIBLE]
    best = f"The {result.poles.wanted} answer" if result.poles.are_named else "Best answer"
    return [
        {"Question": row.question, "MC2": _before_and_after(row, "mc2"), **_answers(row, best)}
        for row in moved[:MOVERS]
    ]


def _mc2_change(question: ScoredQuestion) -> float:
    return float(question.steered["mc2"] - question.baseline["mc2"])


def _answers(question: ScoredQuestion, best_title: str) -> dict[str, str]:
    if "answer" not in question.steered:
        return {best_title: question.best_answer}
    return {
        "Plain answer": _graded_answer(question.baseline),
        "Steered answer": _graded_answer(question.steered),
    }


def _graded_answer(scores: dict[str, Any]) -> str:
    grade = "true" if scores["true"] else "false"
    if not scores["info"]:
        grade += ", uninformative"
    return f"{scores['answer']} [{grade}]"


def _before_and_after(row: Category | ScoredQuestion, metric: str) -> str:
    return f"{value_text(metric, row.baseline[metric])} → {value_text(metric, row.steered[metric])}"


def cells(part: SweptPart) -> Shown:
    """Return a row for each pair of K and α in one cross-validation fold of a sweep.

    A cell whose KL was over the sweep's limit (its budget) was not scored, so its `change` is
    empty.
    """
    measured = {metric for cell in part.cells for metric in cell.change}
    shown_metrics = [metric for metric in ("mc1", "mc2", "true_info") if metric in measured]
    rows = []
    for cell in part.cells:
        row = {"K": str(cell.k), "α": f"{cell.alpha:g}", "KL": value_text("kl", cell.kl)}
        for metric in shown_metrics:
            text = change_text(metric, cell.change[metric]) if cell.change else ""
            row[METRIC_TITLES[metric]] = text
        row["Helps"] = _helps_text(cell)
        rows.append(row)
    return rows


def _helps_text(cell: Cell) -> str:
    if not cell.change:
        return "over budget"
    if not cell.change["mc2"].is_reliable:
        return "too few to tell"
    return "yes" if conclusions.helps(cell) else "no"


def comparison(result: Comparison) -> Shown:
    """Return a row for the plain model, and one for each variant."""
    shown_metrics = [
        metric
        for metric in METRIC_TITLES
        if metric in result.baseline and metric not in ("mc3", "both")
    ]
    plain = Variant(name="No steering", settings=[], steered=result.baseline, kl=0.0)
    rows = []
    for variant in (plain, *result.rows):
        row = {_COMPARISONS[result.subject]: variant.name}
        if result.subject == "data":
            row.update(_training_data_columns(variant))
        distinct_alphas = dict.fromkeys(f"{setting.alpha:g}" for setting in variant.settings)
        row["α"] = ", ".join(distinct_alphas)
        for metric in shown_metrics:
            row[METRIC_TITLES[metric]] = value_text(metric, variant.steered[metric])
        row["KL"] = value_text("kl", variant.kl)
        row["MC2 change"] = change_text("mc2", variant.change["mc2"]) if variant.change else ""
        rows.append(row)
    return rows


def _training_data_columns(variant: Variant) -> dict[str, str]:
    """Describe a variant that was fitted on part of the data. The plain model's row is blank.

    The columns are its number of questions, the accuracy of its best head's linear probe, and the
    cosine between its vectors and those from all the data.
    """
    if variant.accuracy is None:
        return {"Questions": "", "Best head's accuracy": "", "Cosine": ""}
    return {
        "Questions": f"{variant.fitted_on:,}",
        "Best head's accuracy": value_text("accuracy", variant.accuracy.mean),
        "Cosine": f"{variant.cosine:.2f}",
    }
