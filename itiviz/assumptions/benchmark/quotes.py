"""Taking a removed document's words out of saved runs, which keep their verdicts and scores."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from itiviz.assumptions.benchmark.runs import Run, saved_runs
from itiviz.assumptions.breakdown import Quote
from itiviz.cache import locks, records, store
from itiviz.core.errors import ItivizError
from itiviz.data.documents import is_gone

REMOVED = Quote("This quote went when its document was removed.", "a removed document", "")

_WRITTEN_FROM_QUOTES = ("answer", "correction")


def forget_missing() -> None:
    """A run that is under way is left to its runner, who calls this afterwards."""
    for run in saved_runs():
        with suppress(ItivizError):
            if any(is_gone(path) for _, path in run.inputs().documents):
                locks.if_free(run.id, partial(_forget_missing_in, run))


def _forget_missing_in(run: Run) -> None:
    inputs = run.inputs()
    present = [(origin, path) for origin, path in inputs.documents if not is_gone(path)]
    origins = {origin for origin, _ in set(inputs.documents) - set(present)}
    for leftover in run.folder.glob("*.tmp"):
        store.remove(leftover)
    for index in range(run.n):
        outcome = run.outcome(index)
        if outcome is None:  # A damaged one can still be read by eye.
            store.remove(run.outcome_path(index))
            continue
        record = asdict(replace(outcome, found_gold=outcome.has_gold))
        if _remove_quotes(record["breakdown"], origins):
            _blank_writing(record["breakdown"])
            records.write(run.outcome_path(index), record)
    run.keep_inputs(replace(inputs, documents=tuple(present)))


def _remove_quotes(breakdown: dict[str, Any], origins: set[str]) -> bool:
    """Says whether there were any. Each leaves a stand-in, as a verdict can depend on its count."""
    titled = tuple(f" ({origin})" for origin in origins)
    found = False
    for part in _parts(breakdown):
        is_quote = part.keys() == asdict(REMOVED).keys()
        if is_quote and (part["source"] in origins or part["source"].endswith(titled)):
            stance = {"supports": part["supports"], "contradicts": part["contradicts"]}
            part.update(asdict(REMOVED), **stance)
            found = True
    return found


def _blank_writing(breakdown: dict[str, Any]) -> None:
    for part in _parts(breakdown):
        for name in part.keys() & _WRITTEN_FROM_QUOTES:
            part[name] = ""


def _parts(value: object) -> list[dict[str, Any]]:
    """Every record within a value, at any depth."""
    if isinstance(value, dict):
        return [value, *_parts(list(value.values()))]
    if isinstance(value, list | tuple):
        return [part for item in value for part in _parts(item)]
    return []
