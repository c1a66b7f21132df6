"""Dividing a data set's rows into train, validation and test.

A study fits a classifier for each of a model's attention heads on the train rows, chooses among the
heads on the validation rows, and reports its results on the test rows.

Rows are divided by unit, so that nothing leaks between the parts. A unit is one question with all
its answers, together with any near copy of it that has the other label. `dataset.units` has each
row's unit number.
"""

import math
from dataclasses import dataclass

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset

SPLIT_NAMES = ("train", "validation", "test")
TRAIN = 0
VALIDATION = 1
TEST = 2
UNUSED = 3  # For the rows that `shrunk_split` drops.


@dataclass(frozen=True)
class Split:
    """`part` is (example,): TRAIN, VALIDATION, TEST or UNUSED for each row."""

    part: Integers

    @property
    def train(self) -> Booleans:
        return np.equal(self.part, TRAIN)

    @property
    def validation(self) -> Booleans:
        return np.equal(self.part, VALIDATION)

    @property
    def test(self) -> Booleans:
        return np.equal(self.part, TEST)

    @property
    def seen(self) -> Booleans:
        """The train and validation rows, on which things may be fitted or chosen."""
        return self.train | self.validation


def split_by_question(dataset: Dataset, seed: int) -> Split:
    """Give 64% of the units to train, 16% to validation and 20% to test, at random."""
    limits.check_range("The seed", seed, 0, limits.SEED)
    count = dataset.unit_count
    if count < limits.MIN_QUESTIONS:
        raise ItivizError(
            f"A study needs at least {limits.MIN_QUESTIONS} {dataset.terms.units}; "
            f"this has {count}."
        )
    rank = np.random.default_rng(seed).permutation(count)
    # `digitize` gives 0 (TRAIN) below the first bound, 1 (VALIDATION) between, and 2 (TEST) above.
    unit_parts = np.digitize(rank, [round(0.64 * count), round(0.8 * count)])
    return _split_rows(dataset, unit_parts)


def fold_split(dataset: Dataset, seed: int, fold: int) -> Split:
    """Return fold 0 or 1 of a two-fold cross-validation.

    The half of the units with that number is for test. Of the other, 80% train and 20% validate.
    """
    shuffled = np.random.default_rng(seed).permutation(dataset.unit_count)
    other_half = np.array_split(shuffled, 2)[1 - fold]
    train_count = round(0.8 * len(other_half))
    unit_parts = np.full(dataset.unit_count, TEST)
    unit_parts[other_half[:train_count]] = TRAIN
    unit_parts[other_half[train_count:]] = VALIDATION
    return _split_rows(dataset, unit_parts)


def shrunk_split(dataset: Dataset, split: Split, share: float) -> Split:
    """Keep a share, from 0 to 1, of the train units and of the validation units.

    The units that a smaller share keeps are also kept by any larger one.
    """
    unit_parts = np.empty(dataset.unit_count, dtype=int)
    unit_parts[dataset.units] = split.part  # All the rows of a unit have the same part.
    for part in (TRAIN, VALIDATION):
        units = np.random.default_rng(0).permutation(np.flatnonzero(unit_parts == part))
        kept_count = math.ceil(share * len(units))
        unit_parts[units[kept_count:]] = UNUSED
    return _split_rows(dataset, unit_parts)


def _split_rows(dataset: Dataset, unit_parts: Integers) -> Split:
    """Give each row its unit's part, and refuse a split in which a part lacks either label."""
    row_parts = unit_parts[dataset.units]
    for part, name in enumerate(SPLIT_NAMES):
        if len(set(dataset.truth[row_parts == part])) < 2:
            raise ItivizError(
                f"The {name} split holds only one label. Add questions or try another seed."
            )
    return Split(row_parts.astype(np.int8))
