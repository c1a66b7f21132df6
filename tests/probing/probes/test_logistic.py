import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from itiviz.probing.probes.logistic import fit_logistic, orthogonal_probe, probe_accuracy

LABELS = np.arange(120) % 3 == 0
NOISE = np.random.default_rng(0).normal(size=(120, 6))
SIGNAL = NOISE * [3, 1, 1, 0.3, 1, 1] + LABELS[:, None] * [2, -1, 0, 0.3, 0, 0]
HEADS = {
    "noise": NOISE,
    "signal": SIGNAL,
    "separable": NOISE + 30 * LABELS[:, None],
    "small": SIGNAL / 100,
    "large": SIGNAL * 100,
    "off centre": SIGNAL + 50,
    "collinear": SIGNAL[:, [0, 0, 1, 1, 2, 2]],
    "constant": np.ones_like(NOISE),
}
X, Y = torch.tensor(np.stack(list(HEADS.values())), dtype=torch.float32), torch.tensor(LABELS)


def scikit(x):
    return LogisticRegression(C=1, tol=1e-10, solver="newton-cholesky").fit(x, LABELS)


@pytest.mark.parametrize("name", HEADS)
def test_each_head_of_a_batch_equals_scikit_learn(name):
    head, expected = list(HEADS).index(name), scikit(HEADS[name])
    weight, intercept = fit_logistic(X, Y)
    error = np.linalg.norm(weight[head].numpy() - expected.coef_[0])
    assert error <= 0.01 * np.linalg.norm(expected.coef_) + 1e-5
    assert float(intercept[head]) == pytest.approx(expected.intercept_[0], rel=0.01, abs=1e-3)
    accuracy = probe_accuracy(X, Y, weight, intercept)[head]
    assert float(accuracy) == pytest.approx(expected.score(HEADS[name], LABELS))


def test_fewer_rows_than_dimensions_equals_scikit_learn():
    x = np.random.default_rng(1).normal(size=(120, 128))
    weight, _ = fit_logistic(torch.tensor(x[None], dtype=torch.float32), Y)
    np.testing.assert_allclose(weight[0], scikit(x).coef_[0], atol=1e-3)


def test_theta_prime_is_the_best_probe_orthogonal_to_theta():
    theta = torch.nn.functional.normalize(fit_logistic(X, Y)[0], dim=-1)
    prime = orthogonal_probe(X, Y, theta)
    np.testing.assert_allclose((theta * prime).sum(dim=-1), 0, atol=1e-4)
    head = list(HEADS).index("signal")
    along = theta[head].double().numpy()
    [expected] = scikit(SIGNAL - np.outer(SIGNAL @ along, along)).coef_
    np.testing.assert_allclose(prime[head], expected / np.linalg.norm(expected), atol=1e-3)


def test_wide_separable_data_that_needs_several_hessians_equals_scikit_learn():
    x = 30 * np.random.default_rng(2).normal(size=(120, 90)) * np.geomspace(0.01, 1, 90)
    weight, _ = fit_logistic(torch.tensor(x[None], dtype=torch.float32), Y)
    [expected] = scikit(x).coef_
    assert np.linalg.norm(weight[0].numpy() - expected) < 0.01 * np.linalg.norm(expected)
