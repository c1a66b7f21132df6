import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import roc_auc_score

from itiviz.core import stats
from itiviz.core.stats import Estimate, bootstrap, bootstrap_mean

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


def test_a_ratio_mean_of_equal_groups_is_students_interval():
    values = np.array([1.0, 2.0, 4.0, 9.0])
    found = stats.ratio_mean(10 * values, np.full(4, 10.0))
    assert (found.low, found.high) == pytest.approx(
        scipy.stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert stats.ratio_mean(np.array([1.0, 9.0]), np.array([1.0, 3.0])).mean == 2.5


def test_the_bootstrap_of_any_statistic_agrees_with_that_of_the_mean():
    values = np.random.default_rng(0).normal(size=50)
    found = stats.bootstrap(lambda drawn: values[drawn].mean(), 50)
    assert vars(found) == pytest.approx(vars(stats.bootstrap_mean(values)))


def test_auroc_agrees_with_scikit_learn_on_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.4
    scores = np.round(rng.normal(labels, 1))
    found = stats.auroc(scores, labels, np.arange(200) // 4)
    assert found.mean == pytest.approx(roc_auc_score(labels, scores))
    assert found.n == 50
    assert 0.05 < found.high - found.low < 0.2


def test_the_bootstrap_gives_scipys_percentile_interval():
    expected = scipy.stats.bootstrap(
        (VALUES,),
        np.mean,
        n_resamples=2_000,
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    estimate = bootstrap_mean(VALUES)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval)


def test_spearman_agrees_with_scipy_on_ties_and_is_zero_for_a_constant():
    other = np.round(VALUES + np.random.default_rng(1).normal(size=200))
    expected = scipy.stats.spearmanr(VALUES, other).statistic
    assert stats.spearman(VALUES, other) == pytest.approx(expected)
    assert stats.spearman(VALUES, np.ones(200)) == 0


def test_the_mean_has_the_interval_of_the_general_bootstrap():
    general = bootstrap(lambda drawn: VALUES[drawn].mean(), len(VALUES))
    assert vars(bootstrap_mean(VALUES)) == pytest.approx(vars(general))
