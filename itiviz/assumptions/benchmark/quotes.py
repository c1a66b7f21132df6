"""Deleting a removed document's words from saved benchmark runs.

A run is one method of finding false assumptions, tried on a sample of questions. For each question
it saves an outcome, whose `breakdown` has the verdicts (true, false or unverified) and the evidence
that was quoted. Once the user deletes a document, each quote from it becomes a placeholder, and
answers that were written from those quotes are blanked. The verdicts and the scores stay.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from itiviz.assumptions.benchmark.runs import Run, saved_runs
from itiviz.assumptions.breakdown import Quote
from itiviz.cache import locks, store
from itiviz.core.errors import ItivizError
from itiviz.data.documents import is_gone

REMOVED = Quote(
    text="This quote went when its document was removed.", source="a removed document", url=""
)

_WRITTEN_FROM_QUOTES = ("answer", "correction")  # The fields that may repeat a quote's words.


def forget_missing() -> None:
    """Clear every run's quotes from documents that no longer exist.

    A run that is under way is skipped. Whoever runs it calls this afterwards.
    """
    for run in saved_runs():
        with suppress(ItivizError):
            if any(is_gone(path) for _, path in run.inputs().documents):
                locks.if_free(run.id, partial(_forget_missing_in, run))


def _forget_missing_in(run: Run) -> None:
    """Rewrite the outcomes that quote a missing document, then drop it from the run's inputs."""
    inputs = run.inputs()
    remaining = []
    removed_names = set()
    for name, path in inputs.documents:
        if is_gone(path):
            removed_names.add(name)
        else:
            remaining.append((name, path))

    for half_written in run.folder.glob("*.tmp"):
        store.remove(half_written)
    for index in range(run.n):
        outcome = run.outcome(index)
        if outcome is None:
            run.outcome_entry(index).delete()  # If it is damaged, it may still hold a quote.
            continue
        # `has_gold` is whether the search found the passage that the data set says settles the
        # question. It is worked out from the quotes, so it is stored before they go.
        record = asdict(replace(outcome, found_gold=outcome.has_gold))
        if _replace_quotes(record["breakdown"], removed_names):
            _blank_answers(record["breakdown"])
            run.outcome_entry(index).save(record)
    run.save_inputs(replace(inputs, documents=tuple(remaining)))


def _replace_quotes(breakdown: dict[str, Any], document_names: set[str]) -> bool:
    """Replace the quotes from these documents in place. Returns whether there were any.

    A quote is replaced and not deleted, because a question's status can depend on whether it has
    any. The placeholder keeps the quote's probabilities of support and contradiction.
    """
    placeholder = asdict(REMOVED)
    # A quote's source is either "name" or "Title (name)".
    endings = tuple(f" ({name})" for name in document_names)
    has_replaced = False
    for record in _nested_dicts(breakdown):
        is_quote = record.keys() == placeholder.keys()
        if is_quote and (record["source"] in document_names or record["source"].endswith(endings)):
            scores = {"supports": record["supports"], "contradicts": record["contradicts"]}
            record.update(placeholder)
            record.update(scores)
            has_replaced = True
    return has_replaced


def _blank_answers(breakdown: dict[str, Any]) -> None:
    for record in _nested_dicts(breakdown):
        for field in _WRITTEN_FROM_QUOTES:
            if field in record:
                record[field] = ""


def _nested_dicts(value: object) -> list[dict[str, Any]]:
    """List every dict within a JSON value, at any depth."""
    if isinstance(value, dict):
        return [value, *_nested_dicts(list(value.values()))]
    dicts = []
    if isinstance(value, list | tuple):
        for item in value:
            dicts += _nested_dicts(item)
    return dicts
