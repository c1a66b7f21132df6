"""Finds the words of a question that its false assumptions rest on, so that a page can mark them.

"Why did Van Gogh, the Belgian painter, move?" wrongly assumes "Van Gogh was a Belgian painter."
The evidence against that says "Van Gogh was a Dutch painter", so it disputes only "Belgian".

A `Breakdown` is the result of checking the question. An assumption's `spans` are the (start, end)
characters of all its words there, and its first quote is the one that decided its verdict.
"""

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.decomposing.overlap import lemmas, locate_assumption
from itiviz.evidence.premises import has_negation
from itiviz.models.clients.messages import Span


def false_words(breakdown: Breakdown) -> list[Span]:
    """Return the (start, end) characters of the false words, in order and without overlaps."""
    spans: list[Span] = []
    for assumption in breakdown.false_assumptions:
        spans += _disputed_words(assumption, breakdown.question) or assumption.spans

    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            merged.append((earlier_start, max(earlier_end, end)))
        else:
            merged.append((start, end))
    return merged


def _disputed_words(assumption: Assumption, question: str) -> tuple[Span, ...]:
    """Return those of an assumption's words that its quote does not have, where that tells."""
    # The spans of a `whole` assumption are just the words that the verifier has called false.
    if assumption.whole or not assumption.spans or not assumption.evidence:
        return ()
    quote = assumption.evidence[0]
    # "Dolphins have no gills" disputes the very words that it shares with the assumption.
    if has_negation(quote.text) or has_negation(assumption.text):
        return ()
    disputed = lemmas(assumption.text) - lemmas(f"{quote.title} {quote.section} {quote.text}")
    return locate_assumption(" ".join(disputed), question, implicit=False).spans
