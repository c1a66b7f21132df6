"""Train, validation and test rows, divided by question."""

from dataclasses import dataclass

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset

MIN_QUESTIONS = 10
SPLIT_NAMES = ("train", "validation", "test")


@dataclass(frozen=True)
class Split:
    """`part` holds each row's index into SPLIT_NAMES."""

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


def split_by_question(dataset: Dataset, seed: int) -> Split:
    """64% of the questions train, 16% validate and 20% test."""
    limits.check_range("The seed", seed, 0, limits.SEED)
    count = dataset.questions
    if count < MIN_QUESTIONS:
        raise ItivizError(f"A study needs at least {MIN_QUESTIONS} questions; this has {count}.")
    rank = np.random.default_rng(seed).permutation(count)
    part = np.digitize(rank, [round(0.64 * count), round(0.8 * count)])[dataset.groups]
    for number, name in enumerate(SPLIT_NAMES):
        if len(set(dataset.labels[part == number])) < 2:
            raise ItivizError(
                f"The {name} split holds only one label. Add questions or try another seed."
            )
    return Split(part.astype(np.int8))
