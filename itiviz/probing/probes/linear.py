"""A linear probe that reads several attention heads at once, and the calibration of its output.

A probe is a classifier that tells true texts from false ones by the heads' outputs (activations).
There are two ways to get one for several heads. The first averages the single-head probes of a
study, which holds one for every head of a model. The second fits a ridge regression on the heads'
concatenated activations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.study import Head, Study


@dataclass(frozen=True, eq=False)
class LinearProbe:
    """A linear classifier. `weight` is (head, head_dim), in the order of `heads`.

    Its logit is above zero for a true answer, or for a question that assumes nothing false.
    """

    heads: tuple[Head, ...]
    weight: Floats
    intercept: float

    def logit(self, x: Floats) -> Floats:
        """Score (example, head, head_dim) activations of `heads`, as (example,)."""
        return np.asarray(np.tensordot(x, self.weight, 2) + self.intercept)

    def p_true(self, x: Floats) -> Floats:
        return sigmoid(self.logit(x))

    def calibrated(self, logits: Floats, truth: Booleans) -> "LinearProbe":
        """Return the probe rescaled by `platt`, given its logits on rows it was not fitted on."""
        slope, offset = platt(logits, truth)
        return LinearProbe(self.heads, self.weight * slope, self.intercept * slope + offset)

    def to_arrays(self) -> Arrays:
        intercept = np.array([self.intercept])
        return {"heads": np.array(self.heads), "weight": self.weight, "intercept": intercept}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "LinearProbe":
        heads = tuple(Head(layer, head) for layer, head in arrays["heads"].tolist())
        return LinearProbe(heads, arrays["weight"], float(arrays["intercept"][0]))


def sigmoid(logit: Floats | float) -> Floats:
    """Return 1 / (1 + exp(−logit)), written with tanh so that it cannot overflow."""
    return np.asarray((1 + np.tanh(logit / 2)) / 2)


def platt(logits: Floats, truth: Booleans) -> tuple[float, float]:
    """Return the slope and offset that make sigmoid(slope × logit + offset) a probability.

    This is Platt scaling, with the two classes weighted equally. Logits that run backward, so that
    false rows score higher, get (0, 0), which makes every probability a half.
    """
    from sklearn.linear_model import LogisticRegression

    # The regression is fitted on logits of standard deviation 1, and its slope is converted back.
    scale = max(float(logits.std()), 1e-12)
    regression = LogisticRegression(class_weight="balanced").fit(logits[:, None] / scale, truth)
    slope = float(regression.coef_[0, 0]) / scale
    if slope > 0:
        return slope, float(regression.intercept_[0])
    return 0.0, 0.0


def average_probes(weights: Floats, intercepts: Floats, heads: tuple[Head, ...]) -> LinearProbe:
    """Return the probe whose logit is the mean of these heads' own probes' logits.

    `weights` is (layer, head, head_dim), and `intercepts` is (layer, head).
    """
    layer_index, head_index = np.transpose(heads)
    weight = weights[layer_index, head_index] / len(heads)
    intercept = float(intercepts[layer_index, head_index].mean())
    return LinearProbe(heads, weight, intercept)


def mean_of_probes(study: Study, heads: tuple[Head, ...]) -> LinearProbe:
    """Return `average_probes` of the probes that a study has stored."""
    return average_probes(study.array("weight"), study.array("intercept"), heads)


def fit_ridge(
    heads: Sequence[Head], x: Floats, truth: Booleans, penalties: Sequence[float]
) -> list[LinearProbe]:
    """Fit one ridge regression for each penalty, to +1 for true rows and −1 for false ones.

    `x` is (example, head, head_dim). It is standardised for the fit, and the probes take raw
    activations. A penalty is multiplied by the number of coordinates.
    """
    from sklearn.linear_model import Ridge

    features = x.reshape(len(x), -1)
    mean = features.mean(axis=0)
    std = np.maximum(features.std(axis=0), 1e-6)

    # Ridge takes a penalty for each column of targets, so one fit serves all the penalties.
    signs = np.where(truth, 1, -1).astype(np.float32)
    targets = np.tile(signs[:, None], len(penalties))
    alphas = np.multiply(penalties, features.shape[1])
    regression = Ridge(alphas).fit((features - mean) / std, targets)

    # To undo the standardisation: w·(x − mean)/std + b = (w/std)·x + (b − (w/std)·mean).
    weights = regression.coef_.reshape(len(penalties), -1) / std
    probes = []
    for weight, intercept in zip(weights, regression.intercept_, strict=True):
        raw_intercept = float(intercept - weight @ mean)
        probes.append(LinearProbe(tuple(heads), weight.reshape(x.shape[1:]), raw_intercept))
    return probes


def gather_heads(read_layer: Callable[[int], Floats], heads: Sequence[Head]) -> Floats:
    """Return these heads' activations as (example, head, head_dim), reading each layer once.

    `read_layer` gives one layer's activations, as (head, example, head_dim).
    """
    activations: dict[Head, Floats] = {}
    for layer in {head.layer for head in heads}:
        x = read_layer(layer)
        for head in heads:
            if head.layer == layer:
                activations[head] = x[head.head].copy()  # A view would keep the layer in memory.
    return np.stack([activations[head] for head in heads], axis=1)
