"""One probe on every coordinate of every head, whose weights rank the coordinates."""

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress
from itiviz.probing.activations import by_layer
from itiviz.probing.study import Study

MAX_ROWS = 4_000
_STAGE = "Ranking coordinates"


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
    probe = LogisticRegression(C=100, max_iter=500).fit(root, study.dataset.truth[rows])
    dual = solve_triangular(root.T, probe.coef_[0]).astype(np.float32) / np.float32(scale)

    def weights(x: Floats) -> dict[str, Floats]:
        return {"weight": (dual @ _standardised(x[:, rows])).reshape(len(x), -1)}

    return by_layer(study.activations, weights, "Weighing coordinates", progress)["weight"]


def _standardised(x: Floats) -> Floats:
    """(example, head × head_dim) from (head, example, head_dim)."""
    flat = x.transpose(1, 0, 2).reshape(x.shape[1], -1)
    return np.asarray((flat - flat.mean(axis=0)) / np.maximum(flat.std(axis=0), 1e-6))
