"""Mass-mean and σ, on bare arrays."""

import numpy as np

from itiviz.probing.probes.geometry import mass_mean, random_direction, sigma

# (head, example, head_dim). The second head never varies.
X = np.array([[[3.0, 5], [3, 3], [0, 1], [0, -1]], [[7, 7], [7, 7], [7, 7], [7, 7]]])
LABELS = np.array([True, True, False, False])


def test_mass_mean_points_from_the_false_mean_to_the_true_mean():
    np.testing.assert_allclose(mass_mean(X, LABELS), [[0.6, 0.8], [0, 0]])


def test_sigma_is_the_standard_deviation_along_the_direction():
    np.testing.assert_allclose(sigma(X, np.array([[1.0, 0], [1, 0]])), [1.5, 0])


def test_a_random_direction_has_unit_length_in_every_head():
    direction = random_direction(X, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(direction, axis=-1), [1, 1], rtol=1e-6)
