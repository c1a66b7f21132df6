"""Confidence intervals and significance tests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from itiviz.core.arrays import Booleans, Floats, Integers

MIN_RELIABLE_UNITS = 30  # The fewest units from whose interval a conclusion is drawn.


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
        return self.n >= MIN_RELIABLE_UNITS

    @property
    def as_percent(self) -> str:
        return f"{self.mean:.1%} ({100 * self.low:.0f}–{100 * self.high:.0f})"

    @property
    def as_fraction(self) -> str:
        return f"{self.mean:.2f} ({self.low:.2f}–{self.high:.2f})"


def bootstrap_mean(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Seeded percentile bootstrap. Pass differences for a paired interval.

    Answers to one question are not independent, so whole `groups` are resampled.
    """
    sample = np.asarray(values, dtype=np.float64)
    _, group = np.unique(np.arange(len(sample)) if groups is None else groups, return_inverse=True)
    sums, sizes = np.bincount(group, sample), np.bincount(group)
    return bootstrap(lambda drawn: sums[drawn].sum() / sizes[drawn].sum(), len(sums))


def bootstrap(statistic: Callable[[Integers], float], n: int) -> Estimate:
    """The same for any statistic, which is given the indices of the units drawn."""
    rng = np.random.default_rng(0)
    draws = [statistic(rng.integers(n, size=n)) for _ in range(2_000)]
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(float(statistic(np.arange(n))), float(low), float(high), n)


def auroc(scores: Floats, labels: Booleans, groups: ArrayLike) -> Estimate:
    """The chance that a positive outscores a negative, ties counting half, resampling `groups`."""
    _, group = np.unique(groups, return_inverse=True)
    _, level = np.unique(scores, return_inverse=True)
    count = int(group.max()) + 1

    def area(drawn: Integers) -> float:
        weight = np.bincount(drawn, minlength=count)[group]
        positive, negative = (np.bincount(level, weight * side) for side in (labels, ~labels))
        pairs = positive.sum() * negative.sum()
        return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else 0.5

    return bootstrap(area, count)


def ratio_mean(sums: Floats, sizes: Floats) -> Estimate:
    """A mean over items that come in two or more groups, with Student's interval over groups."""
    from scipy.stats import t

    mean, n = sums.sum() / sizes.sum(), len(sums)
    error = (sums - mean * sizes).std(ddof=1) / (sizes.mean() * np.sqrt(n))
    half = t.ppf(0.975, n - 1) * error
    return Estimate(float(mean), float(mean - half), float(mean + half), n)


def wilson(hits: Booleans) -> tuple[float, float] | None:
    """The 95% interval of a share. Unlike a bootstrap's, it has a width at 0% and 100%."""
    from scipy.stats import binomtest

    if not len(hits):
        return None
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return float(low), float(high)


class McNemar(NamedTuple):
    """The cases that only the first of two methods gets right, and only the second."""

    wins: int
    losses: int
    p: float


def mcnemar(right: Booleans, rival_right: Booleans) -> McNemar:
    """The exact two-sided test."""
    from scipy.stats import binomtest

    wins, losses = int((right & ~rival_right).sum()), int((~right & rival_right).sum())
    return McNemar(
        wins, losses, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    )


def format_p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
