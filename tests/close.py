"""Comparing records whose floats were computed twice. CPUs do not always round alike."""

from collections.abc import Mapping

import numpy as np
import pytest


def about(expected):
    """Equal to any nesting of mappings and lists that differs only by rounding."""
    if isinstance(expected, float):
        return pytest.approx(expected, rel=1e-4, abs=1e-5)
    if isinstance(expected, np.ndarray):  # Activations are stored in 16 bits.
        return pytest.approx(expected, rel=2e-3, abs=1e-3)
    if isinstance(expected, Mapping):
        return {key: about(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [about(value) for value in expected]
    return tuple(map(about, expected)) if isinstance(expected, tuple) else expected
