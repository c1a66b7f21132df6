"""Checking what an answer claims: the model's unaided one, or another bot's."""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, CheckedReply
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.marks import new_specifics, roots
from itiviz.data.structure.units import split_sentences
from itiviz.models.clients.calls import each


def checked(case: Case, reply: str) -> Iterator[CheckedReply]:
    """As it grows."""
    claims = list(map(Assumption, _claims(case, reply)))
    yield (state := CheckedReply(reply, tuple(claims)))
    for i, done in enumerate(each(case.judged, tuple(claims), case.validator.name)):
        claims[i] = done
        yield (state := replace(state, claims=tuple(claims), checked=i + 1))


def _claims(case: Case, reply: str) -> list[str]:
    """A sentence is checked as it stands if the decomposer lost one of its names or numbers,
    or found no claim at all although the sentence is about the question.
    """
    found = case.decomposer.claims(case.question, reply)
    covered = " ".join((case.question, *found))
    subject = set() if found else roots(case.question)
    lost = [
        s
        for s in split_sentences(reply)
        if new_specifics(s, covered) or len(roots(s) & subject) > 1
    ]
    return list(dict.fromkeys((*found, *lost)))
