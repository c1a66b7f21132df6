"""The shift, on bare arrays."""

import numpy as np
import pytest

from itiviz.probing.study.study import Head
from itiviz.steering.directions.vectors import Vectors

DIRECTION = np.array([[[0.6, 0.8], [1, 0]]])  # One layer of two heads.


@pytest.mark.parametrize("alpha", [-2, 0, 0.5])
def test_the_shift_is_alpha_times_sigma_times_the_direction(alpha):
    vectors = Vectors(DIRECTION, -DIRECTION, ranking=(), scale=np.array([[10.0, 2]]))
    np.testing.assert_allclose(vectors.shift(alpha), alpha * np.array([[[6, 8], [2, 0]]]))


def test_a_negative_alpha_scales_the_vectors_toward_false():
    vectors = Vectors(DIRECTION, np.ones((1, 2, 2)), ranking=(Head(0, 1),))
    np.testing.assert_allclose(vectors.shift(-3), 3)
    assert vectors.top_heads(2) == (Head(0, 1), Head(0, 0))
