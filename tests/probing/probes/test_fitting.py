import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from itiviz.probing.probes.fitting import Targets, fit_layer
from itiviz.probing.study.splits import Split

RNG = np.random.default_rng(0)
LABELS = RNG.random(500) < 0.5
SPLIT = Split(RNG.permutation(np.repeat([0, 1, 2], [320, 80, 100])))
TARGETS = Targets(LABELS, RNG.permutation(LABELS), SPLIT)
PLANTED, SIGNAL = 2, np.array([0.6, -0.8, 0, 0, 0, 0])
X = (RNG.normal(size=(4, 500, 6)) * [0.5, 1, 2, 1, 1, 1] + 3).astype(np.float32)
X[PLANTED, LABELS] += 5 * SIGNAL


def fit(x=X):
    return fit_layer(x, TARGETS, np.random.default_rng(0))


@pytest.fixture(scope="module")
def fitted():
    return fit()


def test_a_planted_head_is_found_and_shuffled_labels_are_not(fitted):
    for name in ("validation", "test"):
        assert fitted[name][PLANTED] > 0.95
        assert np.delete(fitted[name], PLANTED).max() < 0.65
        assert fitted[f"shuffled_{name}"].max() < 0.65
    assert fitted["direction.mass-mean"][PLANTED] @ SIGNAL > 0.99


@pytest.mark.parametrize("head", range(4))
def test_every_number_equals_its_textbook_formula(head, fitted):
    x, seen = X[head].astype(float), ~SPLIT.test
    probe = LogisticRegression(tol=1e-8).fit(x[SPLIT.train], LABELS[SPLIT.train])
    for name, rows in (("validation", SPLIT.validation), ("test", SPLIT.test)):
        assert fitted[name][head] == pytest.approx(probe.score(x[rows], LABELS[rows]))
    difference = x[seen & LABELS].mean(axis=0) - x[seen & ~LABELS].mean(axis=0)
    for name, vector in (("mass-mean", difference), ("probe", probe.coef_[0])):
        expected = vector / np.linalg.norm(vector)
        np.testing.assert_allclose(fitted[f"direction.{name}"][head], expected, atol=2e-3)
    for name in ("mass-mean", "probe", "random"):
        direction = fitted[f"direction.{name}"][head]
        assert np.linalg.norm(direction) == pytest.approx(1)
        assert fitted[f"sigma.{name}"][head] == pytest.approx((x[seen] @ direction).std(), rel=1e-4)


def test_theta_and_theta_prime_are_orthonormal_with_true_on_the_positive_side(fitted):
    axes = np.stack([fitted["direction.probe"], fitted["theta_prime"]], axis=-1)
    np.testing.assert_allclose(axes.mT @ axes, [np.eye(2)] * 4, atol=1e-5)
    points, labels = (X @ axes)[:, SPLIT.train], LABELS[SPLIT.train]
    assert (points[:, labels].mean(axis=1) > points[:, ~labels].mean(axis=1)).all()


def test_a_dead_head_is_finite_and_cannot_be_steered():
    fitted = fit(np.zeros_like(X))
    assert all(np.isfinite(array).all() for array in fitted.values())
    assert not any(fitted[f"sigma.{name}"].any() for name in ("mass-mean", "probe", "random"))
