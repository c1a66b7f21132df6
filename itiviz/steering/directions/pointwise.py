"""Choosing single coordinates in place of whole heads."""

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.progress import Progress
from itiviz.probing.study.activations import by_layer
from itiviz.probing.study.study import Study

MAX_ROWS, _C, _STEPS = SETTINGS = 4_000, 100, 500
_STAGE = "Ranking coordinates"


def largest(size: Floats, k: int) -> Booleans:
    """(layer, head, head_dim): as many coordinates as K heads have, the largest first."""
    chosen = np.zeros(size.shape, dtype=bool)
    chosen.flat[np.argsort(-size, axis=None, kind="stable")[: k * size.shape[-1]]] = True
    return chosen


def importance(study: Study, progress: Progress) -> Floats:
    name = f"pointwise-{fingerprint(SETTINGS)}.safetensors"
    entry = study.entry(kinds.DIRECTIONS, name)
    weights = entry.load_or_compute(lambda: {"weight": coordinate_weights(study, progress)})
    return np.asarray(np.abs(weights["weight"]))


def coordinate_weights(study: Study, progress: Progress) -> Floats:
    """(layer, head, head_dim): a logistic probe's weights on standardised training rows.

    It is fitted on a square root of the rows' Gram matrix, which gives the same weights as the
    coordinates themselves would and needs only one layer in memory.
    """
    from scipy.linalg import cholesky, solve_triangular
    from sklearn.linear_model import LogisticRegression

    rows = np.random.default_rng(0).permutation(np.flatnonzero(study.split.train))[:MAX_ROWS]
    layers, gram = study.activations.layers(), np.zeros((len(rows), len(rows)))
    for layer in range(layers):
        progress(_STAGE, layer, layers)
        features = _standardised(study.activations.read(layer)[:, rows])
        gram += features @ features.T
    scale = max(gram.diagonal().mean(), 1e-12)
    root = cholesky(gram / scale + 1e-5 * np.eye(len(rows)), lower=True)
    probe = LogisticRegression(C=_C, max_iter=_STEPS).fit(root, study.dataset.truth[rows])
    dual = solve_triangular(root.T, probe.coef_[0]).astype(np.float32) / np.float32(scale)

    def weights(x: Floats) -> dict[str, Floats]:
        return {"weight": (dual @ _standardised(x[:, rows])).reshape(len(x), -1)}

    return by_layer(study.activations, weights, "Weighing coordinates", progress)["weight"]


def _standardised(x: Floats) -> Floats:
    """(example, head × head_dim) from (head, example, head_dim)."""
    flat = x.transpose(1, 0, 2).reshape(x.shape[1], -1)
    return np.asarray((flat - flat.mean(axis=0)) / np.maximum(flat.std(axis=0), 1e-6))
