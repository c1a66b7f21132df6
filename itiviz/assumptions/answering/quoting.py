"""Answering a question by quoting the evidence.

The verifier, a tuned entailment model, reads the question with its retrieved sentences, and says
which of them answers it, if any does. That one is quoted, with the rest of any list that it is in.

A `Case` is the question with its models and evidence. A `Match` is a retrieved excerpt with its
search scores. An `Excerpt` is a sentence, list item or table cell, whose text is in its `unit`. Its
`passage` holds its neighbours. A `Quote` is an excerpt as the user sees it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from itiviz.assumptions.breakdown import Breakdown, Quote
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import to_quote
from itiviz.evidence.passages import Excerpt
from itiviz.evidence.ranking import Match

_MAX_QUOTES = 8


class AnswerPart(NamedTuple):
    """One line of an answer, with the quotes that it rests on and whether a model wrote it."""

    text: str
    quotes: tuple[Quote, ...] = ()
    is_generated: bool = False


def cite(quotes: Sequence[Quote]) -> AnswerPart:
    """Word quotes from one place as "According to …"."""
    words = " ".join(f"“{quote.text}”" for quote in quotes)
    return AnswerPart(f"According to {quotes[0].citation}: {words}", tuple(quotes))


def quote_answer(case: Case, breakdown: Breakdown) -> list[AnswerPart]:
    """Return one part that quotes the answer, or none if no sentence answers the question."""
    reading = case.read_question(breakdown)
    if reading and reading.p_answers > 0.5:
        return [cite(_quote_in_full(reading.answer))]
    return []


def _quote_in_full(match: Match) -> list[Quote]:
    """Quote the whole list or FAQ answer that a match belongs to, unless that is too long."""
    excerpts = _belonging_together(match.excerpt)
    if not excerpts or len(excerpts) > _MAX_QUOTES:
        return [to_quote(match)]
    quotes = [to_quote(replace(match, excerpt=excerpts[0]))]
    for excerpt in excerpts[1:]:
        quote = to_quote(replace(match, excerpt=excerpt))
        quotes.append(replace(quote, text=excerpt.unit.text))  # The lead-in is given only once.
    return quotes


def _belonging_together(excerpt: Excerpt) -> list[Excerpt]:
    """Find what must be quoted for an excerpt to make sense. The list is empty if it stands alone.

    If it introduces others, as a term does its definition, those are quoted. If it is part of the
    answer to a question in the document, the whole answer is. If it is a list item, the list is.
    """
    unit = excerpt.unit  # Its `lead` is the text that introduces it, such as "You may bring:".
    neighbours = excerpt.passage.excerpts
    introduced = [other for other in neighbours if other.unit.lead.rstrip(":").endswith(unit.text)]
    if introduced:
        return introduced

    same_lead = [other for other in neighbours if other.unit.lead == unit.lead]
    replies_to_a_question = (unit.lead or excerpt.nearest_heading).endswith("?")
    if replies_to_a_question:
        return same_lead
    if unit.kind == "item":
        return [other for other in same_lead if other.unit.kind == "item"]
    return []
