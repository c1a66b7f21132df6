"""Directions in the activation space of attention heads, and the spread of the data along them.

Every function treats all of a layer's heads at once. The activations `x` are the heads' outputs, as
(head, example, head_dim), and a direction is a unit vector for each head: (head, head_dim).
"""

import numpy as np

from itiviz.core.arrays import Booleans, Floats


def unit(vectors: Floats) -> Floats:
    """Scale vectors to length 1 along the last axis. A vector of zeros stays zero."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(length, 1e-12))


def mass_mean(x: Floats, labels: Booleans) -> Floats:
    """Return the direction from the mean of the false examples to the mean of the true ones.

    "Mass-mean" is its name in the paper on Inference-Time Intervention.
    """
    true_mean = x[:, labels].mean(axis=1)
    false_mean = x[:, ~labels].mean(axis=1)
    return unit(true_mean - false_mean)


def random_direction(x: Floats, rng: np.random.Generator) -> Floats:
    """Return a uniformly random direction for each head. Only the shape of `x` is used."""
    head_count, _, head_dim = x.shape
    return unit(rng.standard_normal((head_count, head_dim), dtype=np.float32))


def sigma(x: Floats, direction: Floats) -> Floats:
    """Return σ as (head,): the standard deviation of the activations along the direction."""
    projections = (x @ direction[..., None])[..., 0]
    return np.asarray(projections.std(axis=1))
