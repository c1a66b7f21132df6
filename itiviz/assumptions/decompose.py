"""A question's atomic assumptions.

Small models answer a question when asked for its assumptions, which erases the false one. So
rules rearrange the question's own words, and the model only ranks their wordings.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from itiviz.assumptions import prompts
from itiviz.assumptions import words as w
from itiviz.assumptions.clauses import split_clauses
from itiviz.assumptions.statements import wordings, yes_no_wordings
from itiviz.assumptions.triggers import restated, triggered
from itiviz.assumptions.words import Words
from itiviz.evidence.keywords import content_words

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel

MAX_ASSUMPTIONS = 6
_MAX_WORDINGS = 32

Fluency = Callable[[Sequence[str]], Sequence[float]]
"""Scores wordings of one statement; higher is more natural."""


def likelihood(model: "CausalModel") -> Fluency:
    def score(texts: Sequence[str]) -> list[float]:
        lead = prompts.FLUENCY_LEAD
        return list(model.answer_scores([model.encode(f"{lead} {t}", prompt=lead) for t in texts]))

    return score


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


def _assumptions(question: str, fluency: Fluency) -> Iterator[str]:
    best = partial(_most_natural, fluency)
    clauses = split_clauses(question)
    statements = [best(candidates) for candidates in clauses.stated]
    unturned = []
    for clause in clauses.asked:
        if candidates := wordings(clause):
            statements.append(best([restated(wording) for wording in candidates]))
        else:
            unturned.append(clause)
    yield from map(w.sentence, statements)
    for clause in (*statements, *unturned):
        yield from (w.sentence(best(candidates)) for candidates in triggered(clause))
