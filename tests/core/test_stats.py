import numpy as np
import pytest

from itiviz.core.stats import Estimate, bootstrap_mean

VALUES = np.random.default_rng(0).normal(3, 2, size=200)


def test_the_interval_agrees_with_normal_theory():
    estimate = bootstrap_mean(VALUES)
    half = 1.96 * VALUES.std() / np.sqrt(len(VALUES))
    assert (estimate.mean, estimate.n) == (pytest.approx(VALUES.mean()), 200)
    assert estimate.mean - estimate.low == pytest.approx(half, rel=0.1)
    assert estimate.high - estimate.mean == pytest.approx(half, rel=0.1)


def test_copies_within_a_group_add_no_confidence():
    alone = bootstrap_mean(VALUES)
    grouped = bootstrap_mean(np.tile(VALUES, 4), np.tile(np.arange(200) * 7, 4))
    assert grouped.n == 200
    assert (grouped.low, grouped.high) == pytest.approx((alone.low, alone.high))


def test_the_mean_is_over_rows_when_groups_differ_in_size():
    assert bootstrap_mean([True, True, True, False], [5, 5, 5, 9]) == Estimate(0.75, 0, 1, 2)


def test_one_value_is_its_own_interval():
    assert bootstrap_mean([0.5]) == Estimate(0.5, 0.5, 0.5, 1)
