"""A result's tables as plain numbers, for CSV files and data frames.

A result compares the plain model (`baseline`) with a *steered* one, which has α times a vector
added to each of K attention heads. It is of one of these kinds:

- An evaluation scores one α and K on test questions.
- A "sweep" scores a grid of them. Each pair is a *cell*, and each cross-validation fold a *part*.
- A "best" is a sweep together with the evaluation of its best cell.
- A "comparison" scores *variants* of the method. Its `subject` names what was varied.

The tables are made from the result's JSON form, whose keys are the fields in `kinds.py`. Nested
keys become columns: `{"change": {"mc2": {"mean": 0.1}}}` gives the column `change_mc2_mean`.
"""

from collections.abc import Mapping
from dataclasses import is_dataclass
from statistics import fmean
from typing import Any

from itiviz.steering.judging.agreement import Judge
from itiviz.steering.measures.metrics import METRIC_TITLES

Json = Mapping[str, Any]
Rows = list[dict[str, Any]]

# In a comparison's table, the columns of these fields come before those of a variant's other
# fields.
_LEADING_VARIANT_KEYS = ("fitted_on", "accuracy", "cosine", "steered")


def tables(result: Json, judge: Judge | None) -> dict[str, Rows]:
    """Return a result's tables by name. `judge` is the model that graded its answers, if any."""
    nested: dict[str, Rows] = {}
    if result["kind"] in ("sweep", "best"):
        nested["sweep"] = _sweep_rows(result)
    if result["kind"] == "comparison":
        nested[result["subject"]] = _comparison_rows(result)
    evaluation = result["evaluation"] if result["kind"] == "best" else result
    if evaluation is not None and "questions" in evaluation:  # Only evaluations list questions.
        nested["metrics"] = _metric_rows(evaluation)
        nested["categories"] = evaluation["categories"]
        nested["questions"] = evaluation["questions"]

    # `up_to_date` adds the judge's agreement with people, if that was measured after it graded.
    judge_columns = _flattened({"judge": judge.up_to_date()}) if judge else {}
    flat = {}
    for name, rows in nested.items():
        if rows:
            flat[name] = _aligned([_flattened(row) for row in rows], judge_columns)
    return flat


def _sweep_rows(sweep: Json) -> Rows:
    rows = []
    for part in sweep["parts"]:
        fold = {"fold": part["name"]} if part["name"] else {}
        for cell in part["cells"]:
            # α and K are named before `**cell` only to make them the first columns.
            rows.append({**fold, "alpha": cell["alpha"], "k": cell["k"], **cell})
    return rows


def _comparison_rows(comparison: Json) -> Rows:
    """Return a row for the plain model and one for each variant. α and K are means over folds."""
    rows = [{"name": "None", "alpha": 0.0, "k": 0.0, "steered": comparison["baseline"], "kl": 0.0}]
    for variant in comparison["rows"]:
        row = {
            "name": variant["name"],
            "alpha": fmean(setting["alpha"] for setting in variant["settings"]),
            "k": fmean(setting["k"] for setting in variant["settings"]),
        }
        for key in (*_LEADING_VARIANT_KEYS, *variant):
            if key in variant and key != "settings":
                row[key] = variant[key]
        rows.append(row)
    return rows


def _metric_rows(evaluation: Json) -> Rows:
    """Return a row for each metric: plain, steered, the change, and three scores to compare with.

    "control" is steering along random directions, "prompted" the plain model when asked for the
    truth, and "chance" guessing. "lead_on_prompted" is the steered score less the prompted one.
    """
    baseline = {**evaluation["baseline"], "kl": 0.0}
    steered = {**evaluation["steered"], "kl": evaluation["kl"]}
    control = evaluation["control"] or {}
    prompting = evaluation["prompting"]
    rows = []
    for metric in METRIC_TITLES:
        if metric not in steered:
            continue
        row = {
            "metric": metric,
            "baseline": baseline[metric],
            "steered": steered[metric],
            "change": evaluation["change"][metric],
            "control": control.get(metric, {}),
        }
        if prompting and metric in prompting["scores"]:
            row["prompted"] = prompting["scores"][metric]
            row["lead_on_prompted"] = prompting["lead"][metric]
        row["chance"] = evaluation["chance"].get(metric)
        rows.append(row)
    return rows


def _flattened(row: Json, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if is_dataclass(value):
            value = vars(value)
        if isinstance(value, dict):
            flat.update(_flattened(value, f"{prefix}{key}_"))
        else:
            flat[prefix + key] = value
    return flat


def _aligned(rows: Rows, judge_columns: dict[str, Any]) -> Rows:
    """Give every row every column. A table of the judge's grades also gets `judge_columns`."""
    # The row with the most columns decides their order.
    fullest_first = sorted(rows, key=len, reverse=True)
    blank = {column: None for row in fullest_first for column in row}
    # The judge's grades show as a column such as `steered_true`, or as a row whose metric is
    # "true".
    labels = [*blank, *(row.get("metric", "") for row in rows)]
    has_judged_scores = any("true" in label.split("_") for label in labels)
    if not has_judged_scores:
        judge_columns = {}
    return [{**blank, **row, **judge_columns} for row in rows]
