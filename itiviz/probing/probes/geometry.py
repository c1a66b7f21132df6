"""Unit vectors in heads, and the spread along them. Activations are (head, example, head_dim)."""

import numpy as np

from itiviz.core.arrays import Booleans, Floats


def unit(vectors: Floats) -> Floats:
    """A head whose activation never varies keeps the zero vector."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(length, 1e-12))


def mass_mean(x: Floats, labels: Booleans) -> Floats:
    return unit(x[:, labels].mean(axis=1) - x[:, ~labels].mean(axis=1))


def random_direction(x: Floats, rng: np.random.Generator) -> Floats:
    return unit(rng.standard_normal((len(x), x.shape[-1]), dtype=np.float32))


def sigma(x: Floats, direction: Floats) -> Floats:
    """(head,): the standard deviation of the activations along the direction."""
    return np.asarray((x @ direction[..., None])[..., 0].std(axis=1))
