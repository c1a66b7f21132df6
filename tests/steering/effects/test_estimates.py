"""The effect estimate, on bare arrays."""

import numpy as np
import pytest

from itiviz.steering.effects.estimates import first_order_effect


def test_the_estimate_is_near_the_real_change_from_shifting_one_head():
    x, shift = np.random.default_rng(0).normal(size=(2, 2, 3, 4))
    shift *= 1e-4
    estimates = first_order_effect(gradient=np.cos(x), shift=shift)
    for head in np.ndindex(2, 3):
        shifted = x.copy()
        shifted[head] += shift[head]
        assert estimates[head] == pytest.approx(np.sin(shifted).sum() - np.sin(x).sum(), abs=1e-7)
