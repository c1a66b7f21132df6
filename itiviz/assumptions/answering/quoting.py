"""Finding the words of the evidence that answer a question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from itiviz.assumptions.breakdown import Quote
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import quote
from itiviz.core import settings
from itiviz.evidence.ranking import Match, joined

_CANDIDATES, _QUOTED = 6, 8
_READER_WEIGHT, _ANSWERS = 0.011, 0.38  # Fitted on the development and validation messages.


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
    scored = _scores(case)
    best = max(scored, key=scored.__getitem__, default=None)
    return [quoted(_in_full(best))] if best and scored[best] > _ANSWERS else []


def _scores(case: Case) -> dict[Match, float]:
    """The embedder knows what is on the subject, and the reader what holds an answer."""
    if not (matches := case.retrieval.nearest(case.question, _CANDIDATES)[:_CANDIDATES]):
        return {}
    pairs = [(case.question, joined([match])) for match in matches]
    spans = case.caller.spans(settings.READING_MODEL, pairs)
    return {m: m.cosine + _READER_WEIGHT * s.lead for m, s in zip(matches, spans, strict=True)}


def _in_full(match: Match) -> list[Quote]:
    """One step of several is no answer, nor a term without its meaning, nor half a reply."""
    unit, excerpts = match.excerpt.unit, match.excerpt.passage.excerpts
    is_reply = (unit.lead or (unit.section or ("",))[-1]).endswith("?")
    alike = [e for e in excerpts if e.unit.lead == unit.lead]
    parts = [e for e in excerpts if e.unit.lead.rstrip(":").endswith(unit.text)] or [
        e for e in alike if is_reply or e.unit.kind == unit.kind == "item"
    ]
    if not 0 < len(parts) <= _QUOTED:
        return [quote(match)]
    first, *rest = (quote(replace(match, excerpt=part)) for part in parts)
    return [first, *(replace(q, text=e.unit.text) for q, e in zip(rest, parts[1:], strict=True))]
