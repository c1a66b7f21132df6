"""Pairs each true answer in a data set with a false one.

Offsets, which are vectors that steer a model's attention heads, are trained on these pairs. The
effects of single heads on the answer are measured on them too. The rows come from a study, which is
one model with one data set. A statement is a row that has an answer but no question.

1. A text that carries both labels is left out, as it would be set against itself.
2. A question that has both true and false answers gives pairs of its own.
3. Every other answer, and every statement, is paired with an alphabetical neighbour of the other
   label.
4. If that leaves over a fifth of the rows unpaired, each of those is paired with the nearest row of
   the other label, even though that row is in a pair already.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, zip_longest
from typing import NamedTuple

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Row
from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of

MOST_PAIRS = 1_024
_MAX_UNPAIRED_SHARE = 0.2


class Pair(NamedTuple):
    """Two answers to one question, or two statements, for which `question` is empty."""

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
    """The `pairs` in shuffled order. Every question has one pair before any has its second.

    `is_plain` says that no row was left out in step 1, and that the pairs either all come from
    step 2 or are all statements from step 3. Earlier releases made the same pairs in that case, so
    the results that they saved can still be used.
    """

    pairs: list[AnyPair]
    is_plain: bool


def pair_rows(rows: Sequence[Row], seed: int, *, may_share: bool = True) -> Pairing:
    """Pair labelled rows by the four steps above. Without `may_share`, step 4 is left out."""
    answered_rows = [row for row in rows if row.answer]
    usable_rows = _without_conflicts(answered_rows)

    two_sided_questions = questions_of(usable_rows)
    groups = [
        _pairs_of_question(question.text, question.true, question.false)
        for question in two_sided_questions
    ]

    two_sided_texts = {question.text for question in two_sided_questions}
    one_sided_rows = [row for row in usable_rows if row.question not in two_sided_texts]
    neighbour_pairs, unpaired = _pair_neighbours(one_sided_rows)
    shares_rows = may_share and len(unpaired) > _MAX_UNPAIRED_SHARE * len(usable_rows)
    if shares_rows:
        neighbour_pairs += _pair_with_nearest_opposite(unpaired, usable_rows)
    groups += [[pair] for pair in neighbour_pairs]

    has_conflicts = len(usable_rows) < len(answered_rows)
    has_questions = any(row.question for row in usable_rows)
    has_cross_pairs = has_questions and bool(neighbour_pairs)
    is_plain = not (has_conflicts or has_cross_pairs or shares_rows)
    return Pairing(_shuffle_and_interleave(groups, seed), is_plain)


def pairing(study: Study, part: str, *, may_share: bool = True) -> Pairing:
    """Pair the rows of a study's "train" or "validation" split."""
    is_in_part = getattr(study.split, part)
    rows = list(compress(study.dataset.rows, is_in_part))
    return pair_rows(rows, study.recipe.seed, may_share=may_share)


def pairs_of(study: Study, part: str, *, may_share: bool = True) -> list[AnyPair]:
    """Return up to `MOST_PAIRS` pairs of a split. Raise an `ItivizError` if it has none."""
    if study.kind != "contrast":  # Only that kind of data has true and false answers.
        raise ItivizError(
            f"Offsets are learned from true and false answers. {study.title} has only questions."
        )
    pairs = pairing(study, part, may_share=may_share).pairs
    if not pairs:
        raise no_difference_error(study, part)
    return pairs[:MOST_PAIRS]


def no_difference_error(study: Study, part: str) -> ItivizError:
    return ItivizError(
        f"The true and the false answers do not differ in the {part} split of {study.title}, "
        "so there is nothing to measure or learn. Check the file's columns and labels."
    )


def describe_pairs(study: Study) -> str:
    """Return a sentence that counts the pairs from which the study's offsets are learned."""
    train = len(pairs_of(study, "train"))
    validation = len(pairs_of(study, "validation"))
    both = f"{study.poles.a_wanted} and {study.poles.an_unwanted}"
    return f"Pairs of {both} answer: {train:,} to train, {validation:,} to validate."


def _without_conflicts(rows: Sequence[Row]) -> list[Row]:
    """Drop the rows whose question and answer also occur with the other label."""
    present = {(row.question, row.answer, row.label) for row in rows}
    return [row for row in rows if (row.question, row.answer, not row.label) not in present]


def _pairs_of_question(question: str, true: Sequence[str], false: Sequence[str]) -> list[AnyPair]:
    """Return as many pairs as the longer list has answers, going round the lists as needed.

    The first true answer is the best one. The multiple-choice metric MC1 counts only whether that
    one beats all the false answers, so it is in every second pair.
    """
    best = true[0]
    true_order = []
    for other in true[1:]:
        true_order += [best, other]
    if not true_order:
        true_order = [best]

    pair_count = max(len(true), len(false))
    return [
        Pair(question, true_order[index % len(true_order)], false[index % len(false)])
        for index in range(pair_count)
    ]


def _pair_neighbours(rows: Sequence[Row]) -> tuple[list[AnyPair], list[Row]]:
    """Return pairs of alphabetical neighbours, and the rows left over, which all have one label.

    Sorting brings together texts that open alike. Rows wait on a stack until one of the other label
    comes, which takes the latest of them.
    """
    pairs = []
    waiting: list[Row] = []
    for row in sorted(rows, key=_sort_key):
        if waiting and waiting[-1].label != row.label:
            pairs.append(_make_pair(row, waiting.pop()))
        else:
            waiting.append(row)
    return pairs, waiting


def _pair_with_nearest_opposite(unpaired: Sequence[Row], rows: Sequence[Row]) -> list[AnyPair]:
    """Pair each unpaired row with the alphabetically next of the `rows` with the other label."""
    label = unpaired[0].label
    opposites = sorted((row for row in rows if row.label != label), key=_sort_key)
    if not opposites:
        return []
    pairs = []
    for row in unpaired:
        index = bisect_left(opposites, _sort_key(row), key=_sort_key)
        nearest = opposites[min(index, len(opposites) - 1)]
        pairs.append(_make_pair(row, nearest))
    return pairs


def _shuffle_and_interleave(groups: Sequence[list[AnyPair]], seed: int) -> list[AnyPair]:
    """Shuffle the groups. Then take the first pair of each, the second pair of each, and so on."""
    order = np.random.default_rng(seed).permutation(len(groups))
    shuffled = [groups[index] for index in order]
    pairs = []
    for one_from_each in zip_longest(*shuffled):
        pairs += [pair for pair in one_from_each if pair is not None]
    return pairs


def _make_pair(row: Row, opposite: Row) -> AnyPair:
    if row.label:
        true, false = row, opposite
    else:
        true, false = opposite, row
    if true.question == false.question:
        return Pair(true.question, true.answer, false.answer)
    return CrossPair(true.question, true.answer, false.answer, false.question)


def _sort_key(row: Row) -> str:
    return f"{row.question} {row.answer}".strip()
