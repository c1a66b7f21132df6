import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from itiviz.confidence.features import OwnWords, layers_to_read
from itiviz.confidence.probe import Example, fit_probe, fit_ridge
from itiviz.steering.results.scorecard import calibration_error


def answers(seed, signal):
    """One-word answers. Three in ten are right, with five coordinates `signal` higher."""
    rng = np.random.default_rng(seed)
    is_right = rng.random(1_000) < 0.3
    heads = rng.normal(3, 1, (1_000, 1, 200)).astype(np.float32)
    heads[is_right, 0, :5] += signal
    words = [OwnWords([np.array([0])], x, *rng.random((3, 1))) for x in heads]
    return words, is_right


def confidences(signal):
    words, is_right = answers(0, signal)
    examples = [
        Example(str(index), word.mean_heads, word.token_features, label)
        for index, (word, label) in enumerate(zip(words, is_right, strict=True))
    ]
    probe = fit_probe(examples, np.array([0]))
    words, is_right = answers(1, signal)
    readings = [probe.read(word, 1) for word in words]
    return np.array([reading[:2] for reading in readings]).T, is_right


def test_it_finds_a_planted_signal_and_is_calibrated_on_new_answers():
    (confidence, token_confidence), is_right = confidences(signal=0.8)
    assert roc_auc_score(is_right, confidence) > 0.8
    assert roc_auc_score(is_right, token_confidence) == pytest.approx(0.5, abs=0.06)
    assert calibration_error(confidence, is_right) < 0.05


def test_without_a_signal_it_gives_the_base_rate():
    (confidence, _), _ = confidences(signal=0)
    assert confidence.mean() == pytest.approx(0.3, abs=0.04)
    assert confidence.std() < 0.06


def test_the_ridge_regression_equals_scikit_learns_on_standardised_rows():
    rng = np.random.default_rng(0)
    x, labels = rng.normal(5, 3, (50, 8)).astype(np.float32), rng.random(50) < 0.4
    scaler = StandardScaler().fit(x)
    expected = Ridge(8).fit(scaler.transform(x), labels).coef_ / scaler.scale_
    weight, _ = fit_ridge(x.copy(), labels, range(50))
    np.testing.assert_allclose(weight, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 4, 8), (2, 4, 12), (32, 15, 64), (80, 64, 128)])
def test_any_model_has_distinct_layers_to_read_within_the_budget(shape):
    layers = layers_to_read(shape).tolist()
    assert layers == sorted(set(layers))
    assert 0 <= layers[0] <= layers[-1] < shape[0]
    assert len(layers) * shape[1] * shape[2] <= 20_480
