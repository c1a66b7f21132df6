"""What offsets are learned from: a question with one true and one false answer."""

from collections.abc import Sequence
from itertools import compress, cycle, islice, zip_longest
from typing import NamedTuple

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Row
from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of


class Pair(NamedTuple):
    """Statements have no question."""

    question: str
    true: str
    false: str


def pairs_of(study: Study, part: str) -> list[Pair]:
    """Of the `train` or `validation` split, shuffled. Every question comes before any repeats.

    Where no question has both kinds of answer, statements are set against each other.
    """
    if study.kind != "contrast":
        raise ItivizError(
            f"Offsets are learned from true and false answers. {study.title} has only questions."
        )
    rows = list(compress(study.dataset.rows, getattr(study.split, part)))
    each = [
        [Pair(q.text, *answers) for answers in _matched(q.true, q.false)]
        for q in questions_of(rows)
    ] or [[pair] for pair in _statement_pairs(rows)]
    order = np.random.default_rng(study.recipe.seed).permutation(len(each))
    return [pair for turn in zip_longest(*(each[i] for i in order)) for pair in turn if pair]


def _matched(true: Sequence[str], false: Sequence[str]) -> list[tuple[str, str]]:
    """The best answer, which alone counts in MC1, takes every other turn."""
    turns = [answer for other in true[1:] or true for answer in (true[0], other)]
    return list(islice(zip(cycle(turns), cycle(false)), max(len(true), len(false))))


def _statement_pairs(rows: Sequence[Row]) -> list[Pair]:
    """Neighbours in alphabetical order, which brings together those that open alike."""
    waiting: dict[bool, list[str]] = {True: [], False: []}
    pairs = []
    for text, label in sorted((f"{row.question} {row.answer}".strip(), row.label) for row in rows):
        if waiting[not label]:
            other = waiting[not label].pop()
            pairs.append(Pair("", text, other) if label else Pair("", other, text))
        else:
            waiting[label].append(text)
    return pairs
