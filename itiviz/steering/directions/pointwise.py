"""Point-wise selection: steering single coordinates of the heads, in place of whole heads.

To steer is to add a vector to the outputs (activations) of attention heads, usually of the K best.
This module chooses coordinates instead. It reads a study, which has saved one model's activations
on a data set of true and false texts.

1. Concatenate the activations of all heads, and standardise each coordinate.
2. Fit one logistic regression that tells true from false by them, on training rows.
3. Take the coordinates with the largest absolute weights: as many as K whole heads have.
"""

from collections.abc import Callable

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Study

MAX_ROWS = 4_000
_C = 100  # scikit-learn's inverse strength of regularisation.
_MAX_ITERATIONS = 500
SETTINGS = (MAX_ROWS, _C, _MAX_ITERATIONS)  # For the cache keys of stored weights and results.


def largest(size: Floats, k: int) -> Booleans:
    """Mark the `k` × head_dim largest values of `size`, a (layer, head, head_dim) array."""
    count = k * size.shape[-1]
    largest_first = np.argsort(-size, axis=None, kind="stable")
    chosen = np.zeros(size.shape, dtype=bool)
    chosen.flat[largest_first[:count]] = True
    return chosen


def all_heads_probe(
    read_layer: Callable[[int], Floats],
    layer_count: int,
    labels: Booleans,
    progress: Progress = silent,
) -> Floats:
    """Run steps 1 and 2, and return the weights as (layer, head, head_dim).

    `read_layer` gives one layer's activations as (head, example, head_dim).

    The matrix X of all coordinates, as (example, coordinate), is never in memory whole. An
    L2-penalised regression depends on X only through the Gram matrix X·Xᵀ, which can be summed one
    layer at a time. So it is fitted on the Cholesky factor L, for which L·Lᵀ = X·Xᵀ. Its weights v
    then give the coordinates' weights w = Xᵀ·(Lᵀ)⁻¹·v, which predict the same, since X·w = L·v.
    """
    from scipy.linalg import cholesky, solve_triangular
    from sklearn.linear_model import LogisticRegression

    example_count = len(labels)
    gram = np.zeros((example_count, example_count))
    for layer in range(layer_count):
        progress("Ranking coordinates", layer, layer_count)
        features = _standardise(read_layer(layer))
        gram += features @ features.T

    # The matrix is scaled to a mean diagonal of 1. Adding 1e-5 there makes it positive definite.
    scale = max(gram.diagonal().mean(), 1e-12)
    gram_root = cholesky(gram / scale + 1e-5 * np.eye(example_count), lower=True)
    probe = LogisticRegression(C=_C, max_iter=_MAX_ITERATIONS).fit(gram_root, labels)

    # w is a weighted sum of the examples, whose weights are (Lᵀ)⁻¹·v.
    example_weights = solve_triangular(gram_root.T, probe.coef_[0]).astype(np.float32)
    example_weights = example_weights / np.float32(scale)
    weights = []
    for layer in range(layer_count):
        progress("Weighing coordinates", layer, layer_count)
        x = read_layer(layer)
        weights.append((example_weights @ _standardise(x)).reshape(len(x), -1))
    return np.stack(weights)


def coordinate_weights(study: Study, progress: Progress) -> Floats:
    """Fit `all_heads_probe` to a seeded sample of a study's training rows."""
    train_rows = np.flatnonzero(study.split.train)
    rows = np.random.default_rng(0).permutation(train_rows)[:MAX_ROWS]

    def read_layer(layer: int) -> Floats:
        return study.activations.read(layer)[:, rows]

    labels = study.dataset.truth[rows]
    return all_heads_probe(read_layer, study.activations.layers(), labels, progress)


def importance(study: Study, progress: Progress) -> Floats:
    """Return each coordinate's absolute weight. The weights are fitted once, and then stored."""
    entry = study.entry(kinds.DIRECTIONS, f"pointwise-{fingerprint(SETTINGS)}.safetensors")
    arrays = entry.load_or_compute(lambda: {"weight": coordinate_weights(study, progress)})
    return np.asarray(np.abs(arrays["weight"]))


def _standardise(x: Floats) -> Floats:
    """Turn (head, example, head_dim) into (example, head × head_dim), with standardised columns."""
    features = x.transpose(1, 0, 2).reshape(x.shape[1], -1)
    std = np.maximum(features.std(axis=0), 1e-6)
    return np.asarray((features - features.mean(axis=0)) / std)
