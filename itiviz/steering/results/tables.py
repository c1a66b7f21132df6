"""A result's tables as plain numbers, for CSV files and data frames."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from statistics import fmean
from typing import Any

from itiviz.steering.results.conclusions import NAMES
from itiviz.steering.results.display import tested
from itiviz.steering.results.kinds import (
    Comparison,
    Evaluation,
    Prompting,
    Result,
    Sweep,
    Variant,
    as_json,
)

Rows = list[dict[str, Any]]
_FIRST = ("fitted_on", "accuracy", "cosine", "steered")


def tables(result: Result) -> dict[str, Rows]:
    found: dict[str, Rows] = {}
    if isinstance(result, Sweep):
        found["sweep"] = [
            {**({"fold": part.name} if part.name else {}), "alpha": cell.alpha, "k": cell.k}
            | as_json(cell)
            for part in result.parts
            for cell in part.cells
        ]
    if isinstance(result, Comparison):
        plain = Variant(name="None", settings=[], steered=result.baseline, kl=0.0)
        found[result.subject] = list(map(_variant, (plain, *result.rows)))
    if scored := tested(result):
        found["metrics"] = _metrics(scored)
        found["categories"] = list(map(as_json, scored.categories))
        found["questions"] = list(map(as_json, scored.questions))
    agreement = _flat({"judge": result.judge.up_to_date()}) if result.judge else {}
    return {k: _aligned(list(map(_flat, rows)), agreement) for k, rows in found.items() if rows}


def _metrics(result: Evaluation) -> Rows:
    baseline, steered = {**result.baseline, "kl": 0.0}, {**result.steered, "kl": result.kl}
    return [
        {
            "metric": name,
            "baseline": baseline[name],
            "steered": steered[name],
            "change": result.change[name],
            "control": getattr(result.control, name, {}),
            **_prompting(result.prompting, name),
            "chance": result.chance.get(name),
        }
        for name in NAMES
        if name in steered
    ]


def _prompting(asked: Prompting | None, name: str) -> dict[str, object]:
    if not asked or name not in asked.scores:
        return {}
    return {"prompted": asked.scores[name], "lead_on_prompted": asked.lead[name]}


def _variant(row: Variant) -> dict[str, Any]:
    """With two folds, α and K are their means."""
    mean = {key: fmean([getattr(s, key) for s in row.settings] or [0]) for key in ("alpha", "k")}
    figures = {key: value for key, value in as_json(row).items() if key != "settings"}
    first = {key: figures[key] for key in _FIRST if key in figures}
    return {"name": row.name, **mean, **first, **figures}


def _flat(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        inner = vars(value) if is_dataclass(value) else value
        flat |= (
            _flat(inner, f"{prefix}{key}_") if isinstance(inner, dict) else {prefix + key: value}
        )
    return flat


def _aligned(rows: Rows, agreement: dict[str, Any]) -> Rows:
    """Every row gets every column. Judged scores carry the judge's agreement with people."""
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    judged = any(
        "true" in str(key).split("_") for key in (*columns, *(r.get("metric") for r in rows))
    )
    return [{**columns, **row, **(agreement if judged else {})} for row in rows]
