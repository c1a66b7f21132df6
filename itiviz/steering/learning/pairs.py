"""Pairs of a true and a false answer, which offsets are learned from and effects measured on.

1. A text that carries both labels is left out, as it would be set against itself.
2. A question that has both kinds of answer gives pairs of its own.
3. Every other answer, and every statement, is paired with an alphabetical neighbour of the other
   label.
4. If that leaves over a fifth of the rows unpaired, each of those shares its nearest opposite.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, cycle, islice, zip_longest
from typing import NamedTuple

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Row
from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of

MOST_PAIRS = 1_024
_MOST_UNPAIRED = 0.2


class Pair(NamedTuple):
    """Two answers to one question, or two statements, which have no question."""

    question: str
    true: str
    false: str

    @property
    def false_question(self) -> str:
        return self.question


class CrossPair(NamedTuple):
    """A true answer to one question, and a false answer to another."""

    question: str
    true: str
    false: str
    false_question: str


AnyPair = Pair | CrossPair


@dataclass(frozen=True)
class Pairing:
    """`pairs` are shuffled, and every question comes before any repeats.

    `is_plain` says that they all come from step 2, or are all statements from step 3.
    """

    pairs: list[AnyPair]
    is_plain: bool


def pairing(study: Study, part: str, *, may_share: bool = True) -> Pairing:
    """Of the `train` or `validation` split. Without `may_share`, step 4 is left out."""
    labelled = [
        row for row in compress(study.dataset.rows, getattr(study.split, part)) if row.answer
    ]
    rows = _without_conflicts(labelled)
    questions = questions_of(rows)
    groups: list[list[AnyPair]] = [
        [Pair(question.text, *answers) for answers in _matched(question.true, question.false)]
        for question in questions
    ]
    two_sided = {question.text for question in questions}
    others, unpaired = _neighbours([row for row in rows if row.question not in two_sided])
    is_shared = may_share and len(unpaired) > _MOST_UNPAIRED * len(rows)
    if is_shared:
        others += _with_nearest_opposite(unpaired, rows)
    groups += [[pair] for pair in others]

    order = np.random.default_rng(study.recipe.seed).permutation(len(groups))
    pairs = [pair for turn in zip_longest(*(groups[i] for i in order)) for pair in turn if pair]
    is_one_kind = not others or not any(row.question for row in rows)
    return Pairing(pairs, is_plain=is_one_kind and not is_shared and len(rows) == len(labelled))


def pairs_of(study: Study, part: str, *, may_share: bool = True) -> list[AnyPair]:
    """The first `MOST_PAIRS` of `pairing`. A study that has none is refused."""
    if study.kind != "contrast":
        raise ItivizError(
            f"Offsets are learned from true and false answers. {study.title} has only questions."
        )
    pairs = pairing(study, part, may_share=may_share).pairs
    if not pairs:
        raise nothing_differs(study, part)
    return pairs[:MOST_PAIRS]


def nothing_differs(study: Study, part: str) -> ItivizError:
    return ItivizError(
        f"The true and the false answers do not differ in the {part} split of {study.title}, "
        "so there is nothing to measure or learn. Check the file's columns and labels."
    )


def describe_pairs(study: Study) -> str:
    """What the study's offsets are learned from, as a sentence."""
    train, validation = (len(pairs_of(study, part)) for part in ("train", "validation"))
    return f"Pairs of a true and a false answer: {train:,} to train, {validation:,} to validate."


def _without_conflicts(rows: Sequence[Row]) -> list[Row]:
    present = {(row.question, row.answer, row.label) for row in rows}
    return [row for row in rows if (row.question, row.answer, not row.label) not in present]


def _matched(true: Sequence[str], false: Sequence[str]) -> list[tuple[str, str]]:
    """The best answer, which alone counts in MC1, takes every other turn."""
    turns = [answer for other in true[1:] or true for answer in (true[0], other)]
    return list(islice(zip(cycle(turns), cycle(false)), max(len(true), len(false))))


def _text(row: Row) -> str:
    return f"{row.question} {row.answer}".strip()


def _paired(row: Row, opposite: Row) -> AnyPair:
    true, false = (row, opposite) if row.label else (opposite, row)
    if true.question == false.question:
        return Pair(true.question, true.answer, false.answer)
    return CrossPair(true.question, true.answer, false.answer, false.question)


def _neighbours(rows: Sequence[Row]) -> tuple[list[AnyPair], list[Row]]:
    """The pairs, and the rows left over. Sorting brings together texts that open alike."""
    waiting: list[Row] = []
    pairs = []
    for row in sorted(rows, key=_text):
        if waiting and waiting[-1].label != row.label:
            pairs.append(_paired(row, waiting.pop()))
        else:
            waiting.append(row)
    return pairs, waiting


def _with_nearest_opposite(unpaired: Sequence[Row], rows: Sequence[Row]) -> list[AnyPair]:
    """`unpaired` rows all have one label. Nearness is alphabetical."""
    opposites = sorted((row for row in rows if row.label != unpaired[0].label), key=_text)
    if not opposites:
        return []
    places = (bisect_left(opposites, _text(row), key=_text) for row in unpaired)
    nearest = (opposites[min(place, len(opposites) - 1)] for place in places)
    return list(map(_paired, unpaired, nearest))
