"""A question's atomic assumptions.

Small models answer a question when asked for its assumptions, which erases the false one. So
rules rearrange the question's own words, and the model only ranks their wordings.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from itiviz.assumptions.decomposing import words as w
from itiviz.assumptions.decomposing.casing import Fluency
from itiviz.assumptions.decomposing.clauses import split_clauses
from itiviz.assumptions.decomposing.requests import requested
from itiviz.assumptions.decomposing.statements import wordings, yes_no_wordings
from itiviz.assumptions.decomposing.triggers import restated, triggered
from itiviz.assumptions.decomposing.words import Words
from itiviz.evidence.keywords import content_words

MAX_ASSUMPTIONS = 6
_MAX_WORDINGS = 32


def decompose(question: str, fluency: Fluency) -> list[str]:
    """Distinct statements. There are none for a plain yes/no question or a bare phrase."""
    found = filter(_is_checkable, _assumptions(question, fluency))
    return list(dict.fromkeys(islice(found, MAX_ASSUMPTIONS)))


def _is_checkable(statement: str) -> bool:
    return not statement.startswith("I ") and len(content_words(statement)) > 1


def asked_statement(question: str, fluency: Fluency) -> str | None:
    """What a lone yes/no question asks about, as a statement. It is not an assumption."""
    asked = split_clauses(question).asked
    candidates = yes_no_wordings(asked[0]) if len(asked) == 1 else []
    return w.sentence(_most_natural(fluency, candidates)) if candidates else None


def is_yes_no(question: str) -> bool:
    """Evidence against such a question answers it, and does not make it false."""
    return any(clause[0] in w.AUXILIARIES for clause in split_clauses(question).asked)


def _most_natural(fluency: Fluency, candidates: Sequence[Words]) -> Words:
    distinct = {w.sentence(words): words for words in candidates[:_MAX_WORDINGS]}
    scores = fluency(list(distinct)) if len(distinct) > 1 else [0]
    return list(distinct.values())[np.argmax(scores)]


def main_statements(question: str, fluency: Fluency) -> list[str]:
    """One statement for each clause, without the smaller ones that its words bring."""
    return [w.sentence(words) for words in _turned(question, fluency)[0]]


def _turned(question: str, fluency: Fluency) -> tuple[list[Words], list[Words]]:
    """The clauses that became statements, and the questions that did not."""
    best = partial(_most_natural, fluency)
    clauses = split_clauses(question)
    statements = [best(candidates) for candidates in clauses.stated]
    unturned = []
    for clause in clauses.asked:
        if candidates := requested(clause) or wordings(clause, clauses.choice):
            statements.append(best([restated(wording) for wording in candidates]))
        else:
            unturned.append(clause)
    return statements, unturned


def _assumptions(question: str, fluency: Fluency) -> Iterator[str]:
    statements, unturned = _turned(question, fluency)
    yield from map(w.sentence, statements)
    for clause in (*statements, *unturned):
        yield from (w.sentence(_most_natural(fluency, found)) for found in triggered(clause))
