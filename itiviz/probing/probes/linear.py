"""One linear reading of several heads together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.study import Head, Study


@dataclass(frozen=True, eq=False)
class LinearProbe:
    """`weight` is (head, head_dim), in the order of `heads`. True and sound read above zero."""

    heads: tuple[Head, ...]
    weight: Floats
    intercept: float

    def logit(self, x: Floats) -> Floats:
        """(example,) from the (example, head, head_dim) of its own heads."""
        return np.asarray(np.tensordot(x, self.weight, 2) + self.intercept)

    def p_true(self, x: Floats) -> Floats:
        return sigmoid(self.logit(x))

    def calibrated(self, logits: Floats, truth: Booleans) -> "LinearProbe":
        """Rescaled by Platt's method, given the readings of examples that it was not fitted on."""
        slope, offset = platt(logits, truth)
        return LinearProbe(self.heads, self.weight * slope, self.intercept * slope + offset)

    def to_arrays(self) -> Arrays:
        intercept = np.array([self.intercept])
        return {"heads": np.array(self.heads), "weight": self.weight, "intercept": intercept}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "LinearProbe":
        heads = tuple(Head(*head) for head in arrays["heads"].tolist())
        return LinearProbe(heads, arrays["weight"], float(arrays["intercept"][0]))


def sigmoid(logit: Floats | float) -> Floats:
    return np.asarray((1 + np.tanh(logit / 2)) / 2)


def platt(logits: Floats, truth: Booleans) -> tuple[float, float]:
    """Slope and offset, for data that is half true. A reading that runs backward gets slope 0."""
    from sklearn.linear_model import LogisticRegression

    scale = max(float(logits.std()), 1e-12)
    fit = LogisticRegression(class_weight="balanced").fit(logits[:, None] / scale, truth)
    slope = float(fit.coef_[0, 0]) / scale
    return (slope, float(fit.intercept_[0])) if slope > 0 else (0.0, 0.0)


def mean_of_probes(study: Study, heads: tuple[Head, ...]) -> LinearProbe:
    """The mean logit of these heads' own probes."""
    index = tuple(np.transpose(heads))
    intercept = float(study.array("intercept")[index].mean())
    return LinearProbe(heads, study.array("weight")[index] / len(heads), intercept)


def fit_ridge(
    heads: Sequence[Head], x: Floats, truth: Booleans, penalties: Sequence[float]
) -> list[LinearProbe]:
    """Least squares on standardised coordinates, for each penalty (given per coordinate)."""
    from sklearn.linear_model import Ridge

    flat = x.reshape(len(x), -1)
    mean, spread = flat.mean(axis=0), np.maximum(flat.std(axis=0), 1e-6)
    targets = np.tile(np.where(truth, 1, -1).astype(np.float32)[:, None], len(penalties))
    fit = Ridge(np.multiply(penalties, flat.shape[1])).fit((flat - mean) / spread, targets)
    weights = fit.coef_.reshape(len(penalties), -1) / spread
    return [
        LinearProbe(tuple(heads), weight.reshape(x.shape[1:]), float(intercept - weight @ mean))
        for weight, intercept in zip(weights, fit.intercept_, strict=True)
    ]


def gather_heads(read_layer: Callable[[int], Floats], heads: Sequence[Head]) -> Floats:
    """(example, head, head_dim) of these heads, reading each of their layers once."""
    found: dict[Head, Floats] = {}
    for layer in {head.layer for head in heads}:
        x = read_layer(layer)
        found |= {head: x[head.head].copy() for head in heads if head.layer == layer}
    return np.stack([found[head] for head in heads], axis=1)
