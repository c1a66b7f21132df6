"""Train, validation and test rows, divided by question. A minimal pair counts as one."""

import math
from dataclasses import dataclass

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset

SPLIT_NAMES = ("train", "validation", "test")
UNUSED = 3


@dataclass(frozen=True)
class Split:
    """`part` holds each row's index into SPLIT_NAMES, or UNUSED."""

    part: Integers

    @property
    def train(self) -> Booleans:
        return np.equal(self.part, 0)

    @property
    def validation(self) -> Booleans:
        return np.equal(self.part, 1)

    @property
    def test(self) -> Booleans:
        return np.equal(self.part, 2)

    @property
    def seen(self) -> Booleans:
        """The rows that may be fitted or chosen on."""
        return np.less(self.part, 2)


def split_by_question(dataset: Dataset, seed: int) -> Split:
    """64% of the questions train, 16% validate and 20% test."""
    limits.check_range("The seed", seed, 0, limits.SEED)
    count = dataset.unit_count
    if count < (least := limits.MIN_QUESTIONS):
        raise ItivizError(
            f"A study needs at least {least} {dataset.terms.units}; this has {count}."
        )
    rank = np.random.default_rng(seed).permutation(count)
    return _checked(dataset, np.digitize(rank, [round(0.64 * count), round(0.8 * count)]))


def fold_split(dataset: Dataset, seed: int, fold: int) -> Split:
    """Half of the questions test. Of the other half, 80% train and 20% validate."""
    halves = np.array_split(np.random.default_rng(seed).permutation(dataset.unit_count), 2)
    part, fitted = np.full(dataset.unit_count, 2), halves[1 - fold]
    part[fitted] = np.arange(len(fitted)) >= round(0.8 * len(fitted))
    return _checked(dataset, part)


def shrunk_split(dataset: Dataset, split: Split, share: float) -> Split:
    """A share of the training and of the validation questions. A larger one contains a smaller."""
    part = np.empty(dataset.unit_count, dtype=int)
    part[dataset.units] = split.part
    for number in (0, 1):
        questions = np.random.default_rng(0).permutation(np.flatnonzero(part == number))
        part[questions[math.ceil(share * len(questions)) :]] = UNUSED
    return _checked(dataset, part)


def _checked(dataset: Dataset, question_parts: Integers) -> Split:
    part = question_parts[dataset.units]
    for number, name in enumerate(SPLIT_NAMES):
        if len(set(dataset.truth[part == number])) < 2:
            raise ItivizError(
                f"The {name} split holds only one label. Add questions or try another seed."
            )
    return Split(part.astype(np.int8))
