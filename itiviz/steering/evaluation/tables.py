"""A result's tables as plain numbers, for CSV files and data frames."""

from collections.abc import Mapping
from typing import Any

from itiviz.steering.evaluation.readings import NAMES, Record
from itiviz.steering.judging.agreement import up_to_date

Table = list[dict[str, Any]]


def tables(result: Record) -> dict[str, Table]:
    kind = result["kind"]
    if kind in ("sweep", "best"):
        found = {"sweep": _cells(result)}
        found |= tables(result["evaluation"]) if result.get("evaluation") else {}
    elif kind == "comparison":
        plain = {"name": "None", "steered": result["baseline"], "kl": 0.0}
        found = {result["subject"]: [_flat(_with_setting(row)) for row in (plain, *result["rows"])]}
    else:
        found = {"metrics": _metrics(result)}
        found |= {
            name: list(map(_flat, result.get(name, ()))) for name in ("categories", "questions")
        }
    agreement = _flat({"judge": up_to_date(result["judge"])}) if result.get("judge") else {}
    return {name: _aligned(rows, agreement) for name, rows in found.items() if rows}


def _metrics(result: Record) -> Table:
    baseline, steered = {**result["baseline"], "kl": 0.0}, {**result["steered"], "kl": result["kl"]}
    return [
        _flat(
            {
                "metric": name,
                "baseline": baseline[name],
                "steered": steered[name],
                "change": result["change"][name],
                "control": (result.get("control") or {}).get(name, {}),
                **_prompting(result, name),
                "chance": result["chance"].get(name),
            }
        )
        for name in NAMES
        if name in steered
    ]


def _prompting(result: Record, name: str) -> Record:
    if not (asked := result.get("prompting")) or name not in asked["scores"]:
        return {}
    return {"prompted": asked["scores"][name], "lead_on_prompted": asked["lead"][name]}


def _cells(result: Record) -> Table:
    return [
        _flat({**({"fold": part["name"]} if part["name"] else {}), **cell})
        for part in result["parts"]
        for cell in part["cells"]
    ]


def _with_setting(row: Record) -> Record:
    """With two folds, α and K are their means."""
    settings = row.get("settings", [{"alpha": 0.0, "k": 0}])
    mean = {key: sum(each[key] for each in settings) / len(settings) for key in ("alpha", "k")}
    return {"name": row["name"], **mean, **{k: v for k, v in row.items() if k != "settings"}}


def _flat(record: Record, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        nested = isinstance(value, Mapping)
        flat |= _flat(value, f"{prefix}{key}_") if nested else {f"{prefix}{key}": value}
    return flat


def _aligned(rows: Table, agreement: Record) -> Table:
    """Every row gets every column. Judged scores carry the judge's agreement with people."""
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    judged = any(
        "true" in str(key).split("_") for key in (*columns, *(r.get("metric") for r in rows))
    )
    return [{**columns, **row, **(agreement if judged else {})} for row in rows]
