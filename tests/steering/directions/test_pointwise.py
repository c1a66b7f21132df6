"""Point-wise selection, on bare arrays."""

import numpy as np

from itiviz.steering.directions.pointwise import all_heads_probe, largest


def test_planted_coordinates_are_chosen_across_heads_whatever_their_scale():
    x = np.random.default_rng(0).standard_normal((2, 3, 400, 2), dtype=np.float32)
    labels = np.arange(400) % 2 == 0
    x[0, 1, :, 0] += 2 * labels
    x[1, 2, :, 1] = 100 * (x[1, 2, :, 1] - 2 * labels)
    weights = all_heads_probe(lambda layer: x[layer], 2, labels)
    assert weights[0, 1, 0] > 0 > weights[1, 2, 1]
    assert np.argwhere(largest(np.abs(weights), k=1)).tolist() == [[0, 1, 0], [1, 2, 1]]
