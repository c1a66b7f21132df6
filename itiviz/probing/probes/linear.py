"""A linear probe that reads several attention heads at once, and the calibration of its output.

A probe is a classifier that tells true texts from false ones by the heads' outputs (activations).
The one here averages the single-head probes of a study, which holds one for every head of a model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from itiviz.core.arrays import Booleans, Floats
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
