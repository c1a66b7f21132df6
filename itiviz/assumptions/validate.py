"""A verdict on one assumption, from the sentences nearest to it."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from itiviz.assumptions.breakdown import Assumption, Quote, Verdict
from itiviz.evidence.sentences import Match, Sentence, SentencePool

if TYPE_CHECKING:
    from itiviz.models.entailment import Stance

SENTENCES = 5
_RELEVANT = 0.45
_NEAR_THE_BEST = 0.25
_NEGATION = re.compile(r"\b(not|no|never|neither|nor|cannot|none)\b|n['’]t\b", re.IGNORECASE)

Stances = Callable[[Sequence[str], str], Sequence["Stance"]]


def validate(statement: str, pool: SentencePool, stances: Stances) -> Assumption:
    """The sentences are judged together as one passage, unless one of them is a flat denial.

    Shown one sentence about something else, an entailment model often calls it a contradiction.
    """
    matches = relevant(statement, pool)
    if not matches:
        return Assumption(statement)
    sentences = [match.sentence for match in matches]
    singly = dict(zip(matches, stances([s.titled for s in sentences], statement), strict=True))
    denials = [stance for match, stance in singly.items() if _denies(match, stance, statement)]
    overall = (denials or stances([_passage(sentences)], statement))[0]
    found = verdict(overall)

    def weight(match: Match) -> tuple[bool, float, float]:
        """The model can be sure from its own knowledge, so shared words break the tie."""
        stance = singly[match]
        share = {"true": stance.supports, "false": stance.contradicts}.get(found, match.cosine)
        return share > 0.8, match.coverage, share * match.cosine

    def quote(match: Match) -> Quote:
        document = match.sentence.document
        return Quote(match.sentence.text, document.source, document.url, *singly[match])

    quotes = map(quote, sorted(matches, key=weight, reverse=True))
    return Assumption(statement, found, p_false(overall), tuple(quotes))


def contradicts_question(question: str, pool: SentencePool, stances: Stances) -> bool:
    """A net for what the rules missed. A question is no statement, so the bar is higher."""
    sentences = [match.sentence for match in relevant(question, pool)]
    return bool(sentences) and stances([_passage(sentences)], question)[0].contradicts > 0.9


def relevant(query: str, pool: SentencePool) -> list[Match]:
    matches = [match for match in pool.nearest(query, SENTENCES) if match.cosine >= _RELEVANT]
    return [match for match in matches if match.score >= matches[0].score - _NEAR_THE_BEST]


def _denies(match: Match, stance: "Stance", statement: str) -> bool:
    """A sentence that negates the statement in its own words. Text that corrects a myth also
    explains it, and the explanation can make the whole passage read as support.
    """
    negated = _NEGATION.search(match.sentence.text) and not _NEGATION.search(statement)
    return bool(negated) and match.coverage == 1 and stance.contradicts > 0.9


def verdict(stance: "Stance") -> Verdict:
    if stance.contradicts > 0.5:
        return "false"
    return "true" if stance.supports > 0.5 else "unverified"


def p_false(stance: "Stance") -> float:
    """The neutral share counts half for each side."""
    return (1 + stance.contradicts - stance.supports) / 2


def _passage(sentences: Sequence[Sentence]) -> str:
    first, *rest = sentences
    return " ".join(
        [first.titled, *(s.text if s.document == first.document else s.titled for s in rest)]
    )
