"""Confidence intervals and significance tests. Every interval is a 95% interval.

A unit is one independent observation. It is usually a question, because the answers to one question
are not independent of each other. SciPy is imported late, so that the app starts faster.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from itiviz.core.arrays import Booleans, Floats, Integers

# No conclusion is drawn from an interval over fewer units than this.
MIN_RELIABLE_UNITS = 30
_RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    """A `mean`, its 95% interval from `low` to `high`, and the number `n` of units behind it."""

    mean: float
    low: float
    high: float
    n: int

    @property
    def is_reliable(self) -> bool:
        """Whether there are enough units. With few, a bootstrap's interval is too narrow."""
        return self.n >= MIN_RELIABLE_UNITS

    @property
    def as_percent(self) -> str:
        """The estimate written like "76.9% (71–82)"."""
        return f"{self.mean:.1%} ({100 * self.low:.0f}–{100 * self.high:.0f})"

    @property
    def as_fraction(self) -> str:
        """The estimate written like "0.77 (0.71–0.82)"."""
        return f"{self.mean:.2f} ({self.low:.2f}–{self.high:.2f})"


def bootstrap_mean(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Return the mean of `values` with its bootstrap interval. For a paired one, pass differences.

    `groups` names each value's unit, and whole units are resampled. By default each value is one.
    """
    sample = np.asarray(values, dtype=np.float64)
    if groups is None:
        groups = np.arange(len(sample))
    _, group_index = np.unique(groups, return_inverse=True)
    sums = np.bincount(group_index, weights=sample)
    sizes = np.bincount(group_index)

    # These are the draws that `bootstrap` would make, a hundred at a time.
    n = len(sums)
    rng = np.random.default_rng(0)
    means = []
    for _ in range(_RESAMPLES // 100):
        drawn = rng.integers(n, size=(100, n))
        means.append(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(float(sums.sum() / sizes.sum()), float(low), float(high), n)


def bootstrap(
    statistic: Callable[[Integers], float], n: int, resamples: int = _RESAMPLES
) -> Estimate:
    """Return a statistic of `n` units with its seeded percentile bootstrap interval.

    `statistic` is given the indices of the units that were drawn.

    A test checks this against `scipy.stats.bootstrap`. That is not used because it refuses a single
    unit, and because importing it would add 0.35 s to the loading of one of the app's pages.
    """
    rng = np.random.default_rng(0)
    draws = [statistic(rng.integers(n, size=n)) for _ in range(resamples)]
    low, high = np.quantile(draws, [0.025, 0.975])
    on_all_units = statistic(np.arange(n))
    return Estimate(float(on_all_units), float(low), float(high), n)


def auroc(scores: Floats, labels: Booleans, groups: ArrayLike) -> Estimate:
    """Return the area under the ROC curve, with a bootstrap interval over `groups`.

    It is the chance that a positive row outscores a negative one, with ties counting half.

    A test checks this against scikit-learn's `roc_auc_score`. That sorts the scores again for each
    draw, so an interval over 1,000 rows would take 2 s in place of 0.04 s.
    """
    return bootstrap(*_area_of_draws(scores, labels, groups))


def auroc_lead(scores: Floats, rival_scores: Floats, labels: Booleans) -> Estimate:
    """Return one AUROC minus a rival's on the same rows, with a paired bootstrap interval."""
    rows = np.arange(len(labels))
    area, count = _area_of_draws(scores, labels, rows)
    rival_area, _ = _area_of_draws(rival_scores, labels, rows)
    return bootstrap(lambda drawn: area(drawn) - rival_area(drawn), count)


def _area_of_draws(
    scores: Floats, labels: Booleans, groups: ArrayLike
) -> tuple[Callable[[Integers], float], int]:
    """Return a function from the indices of drawn groups to their AUROC, and the group count."""
    _, group_index = np.unique(groups, return_inverse=True)
    _, score_rank = np.unique(scores, return_inverse=True)
    group_count = int(group_index.max()) + 1

    def area(drawn: Integers) -> float:
        times_drawn = np.bincount(drawn, minlength=group_count)[group_index]
        # The number of drawn rows at each distinct score, from the lowest score up.
        positives = np.bincount(score_rank, weights=times_drawn * labels)
        negatives = np.bincount(score_rank, weights=times_drawn * ~labels)
        pair_count = positives.sum() * negatives.sum()
        if pair_count == 0:
            return 0.5
        # A positive row beats all the negatives below its score, and half of those at its score.
        negatives_beaten = negatives.cumsum() - negatives / 2
        return float(positives @ negatives_beaten / pair_count)

    return area, group_count


def spearman(first: Floats, second: Floats) -> float:
    """Return the rank correlation of two vectors, or 0 if either is constant.

    A test checks this against `scipy.stats.spearmanr`. Importing that would add 0.35 s to the
    loading of one of the app's pages.
    """
    x = _centred_ranks(first)
    y = _centred_ranks(second)
    return float(x @ y / (np.sqrt((x @ x) * (y @ y)) + 1e-12))


def _centred_ranks(values: Floats) -> Floats:
    """Return each value's rank minus the mean rank. Equal values share the mean of their ranks."""
    _, distinct_index, counts = np.unique(values, return_inverse=True, return_counts=True)
    # These ranks run from 0.5 to n − 0.5, so their mean is n / 2.
    middle_ranks = counts.cumsum() - counts / 2
    return np.asarray(middle_ranks[distinct_index] - len(values) / 2)


def ratio_mean(sums: Floats, sizes: Floats) -> Estimate:
    """Return a mean over items that come in groups, with Student's t interval over the groups.

    Each of the two or more groups has `sizes` items, whose values add up to `sums`.
    """
    from scipy.stats import t

    n = len(sums)
    mean = sums.sum() / sizes.sum()
    # The usual standard error of a ratio estimator: that of the groups' residuals, over their size.
    standard_error = (sums - mean * sizes).std(ddof=1) / (sizes.mean() * np.sqrt(n))
    half_width = t.ppf(0.975, n - 1) * standard_error
    return Estimate(float(mean), float(mean - half_width), float(mean + half_width), n)


def wilson(hits: Booleans) -> tuple[float, float] | None:
    """Return Wilson's interval for the share of `hits` that are true, or None if it is empty.

    Unlike a bootstrap's interval, it has a width at 0% and at 100%.
    """
    from scipy.stats import binomtest

    if not len(hits):
        return None
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return float(low), float(high)


class McNemar(NamedTuple):
    """How often only the first of two methods is right (`wins`), and only the second (`losses`)."""

    wins: int
    losses: int
    p: float


def mcnemar(right: Booleans, rival_right: Booleans) -> McNemar:
    """Run McNemar's exact two-sided test on which cases each of two methods gets right."""
    from scipy.stats import binomtest

    wins = int((right & ~rival_right).sum())
    losses = int((~right & rival_right).sum())
    if wins + losses == 0:
        return McNemar(wins, losses, p=1.0)
    return McNemar(wins, losses, p=float(binomtest(wins, wins + losses).pvalue))


def format_p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
