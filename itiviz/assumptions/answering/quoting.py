"""Finding the words of the evidence that answer a question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from itiviz.assumptions.breakdown import Quote
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import quote
from itiviz.core import settings
from itiviz.evidence.ranking import Match, joined

_CANDIDATES, _LIST_ITEMS = 4, 8
_READER_WEIGHT, _ANSWERS = 0.5, -3.0


class Sourced(NamedTuple):
    """A part of an answer, with what it rests on. `is_written` marks a language model's words."""

    text: str
    quotes: tuple[Quote, ...] = ()
    is_written: bool = False


def quoted(quotes: Sequence[Quote]) -> Sourced:
    """They are from one place."""
    words = " ".join(f"“{each.text}”" for each in quotes)
    return Sourced(f"According to {quotes[0].citation}: {words}", tuple(quotes))


def answering(case: Case) -> list[Sourced]:
    """Nothing, where no sentence answers."""
    scored = answer_scores(case)
    best = max(scored, key=scored.__getitem__, default=None)
    return [quoted(_with_its_list(best))] if best and scored[best] > _ANSWERS else []


def answer_scores(case: Case) -> dict[Match, float]:
    """The cross-encoder knows what is on the subject, and the reader what holds an answer."""
    if not (matches := case.retrieval.relevant(case.question, _CANDIDATES)[:_CANDIDATES]):
        return {}
    pairs = [(case.question, joined([match])) for match in matches]
    spans = case.caller.spans(settings.READING_MODEL, pairs)
    return {m: m.relevance + _READER_WEIGHT * s.lead for m, s in zip(matches, spans, strict=True)}


def _with_its_list(match: Match) -> list[Quote]:
    """One step of several is no answer."""
    unit, excerpts = match.excerpt.unit, match.excerpt.passage.excerpts
    items = [e for e in excerpts if e.unit.kind == unit.kind == "item" and e.unit.lead == unit.lead]
    if not 1 < len(items) <= _LIST_ITEMS:
        return [quote(match)]
    first, *rest = (quote(replace(match, excerpt=item)) for item in items)
    return [first, *(replace(q, text=e.unit.text) for q, e in zip(rest, items[1:], strict=True))]
