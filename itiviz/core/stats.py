"""Means with confidence intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval and the number of independent units behind it."""

    mean: float
    low: float
    high: float
    n: int

    @property
    def is_reliable(self) -> bool:
        """A percentile bootstrap of a few units gives intervals that are too narrow."""
        return self.n >= 30


def bootstrap_mean(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Seeded percentile bootstrap. Pass differences for a paired interval.

    Answers to one question are not independent, so whole `groups` are resampled.
    """
    sample = np.asarray(values, dtype=np.float64)
    _, group = np.unique(np.arange(len(sample)) if groups is None else groups, return_inverse=True)
    sums, sizes = np.bincount(group, sample), np.bincount(group)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(2_000))
    low, high = np.quantile([sums[i].sum() / sizes[i].sum() for i in draws], [0.025, 0.975])
    return Estimate(float(sample.mean()), float(low), float(high), len(sums))
