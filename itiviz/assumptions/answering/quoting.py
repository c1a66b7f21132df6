"""Answering a question by quoting the evidence.

1. Take the six retrieved sentences that are nearest to the question.
2. Score each by its embedding cosine, which tells what is on the subject, plus the confidence of an
   extractive question-answering model, the reader, which tells what holds an answer.
3. Quote the best one, if it scores high enough, with the rest of any list that it belongs to.

A `Case` is the question with its models and evidence. A `Match` is a retrieved excerpt with its
search scores. An `Excerpt` is a sentence, list item or table cell, whose text is in its `unit`. Its
`passage` holds its neighbours. A `Quote` is an excerpt as the user sees it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from itiviz.assumptions.breakdown import Quote
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import to_quote
from itiviz.core import settings
from itiviz.evidence.passages import Excerpt
from itiviz.evidence.ranking import Match, evidence_text

_CANDIDATES = 6
_MAX_QUOTES = 8
# These two were fitted on the development and validation messages in benchmarks/documents.
_READER_WEIGHT = 0.011
_MIN_SCORE = 0.38


class AnswerPart(NamedTuple):
    """One line of an answer, with the quotes that it rests on and whether a model wrote it."""

    text: str
    quotes: tuple[Quote, ...] = ()
    is_generated: bool = False


def cite(quotes: Sequence[Quote]) -> AnswerPart:
    """Word quotes from one place as "According to …"."""
    words = " ".join(f"“{quote.text}”" for quote in quotes)
    return AnswerPart(f"According to {quotes[0].citation}: {words}", tuple(quotes))


def quote_answer(case: Case) -> list[AnswerPart]:
    """Return one part that quotes the answer, or none if no sentence answers the question."""
    scores = _score_candidates(case)
    if not scores:
        return []
    best = max(scores, key=lambda match: scores[match])
    if scores[best] > _MIN_SCORE:
        return [cite(_quote_in_full(best))]
    return []


def _score_candidates(case: Case) -> dict[Match, float]:
    # `nearest` adds the sentences of any documents that came with the question, so cut again.
    matches = case.retrieval.nearest(case.question, _CANDIDATES)[:_CANDIDATES]
    if not matches:
        return {}
    pairs = [(case.question, evidence_text([match])) for match in matches]
    spans = case.caller.spans(settings.READING_MODEL, pairs)
    # A span's `lead` is its log-odds against there being no answer.
    return {
        match: match.cosine + _READER_WEIGHT * span.lead
        for match, span in zip(matches, spans, strict=True)
    }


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
