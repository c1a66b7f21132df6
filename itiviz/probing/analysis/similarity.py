"""Three measures of whether two tasks use a model's attention heads in the same way.

A task is a data set of true and false texts. For each task, every head has a probe, which is a
classifier of that head's output, and a direction, which is a unit vector from false toward true.

- Overlap: do the two tasks have the same best heads, more than chance would give?
- Angle: within a head, do their two directions point the same way?
- Transfer: does a probe from one task classify the other's rows?

These are functions of arrays. `relation.py` applies them to saved probes.
"""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from itiviz.core.arrays import Booleans, Floats, Integers
from itiviz.core.stats import Estimate, auroc, bootstrap_mean
from itiviz.probing.study.study import Head


@dataclass(frozen=True)
class Overlap:
    """The heads that two lists share, tested against one of the lists being drawn at random.

    `chance` is the number that a random list would share on average, and `p` is the probability
    that it shares at least as many as these do. Good heads crowd into the same layers, so
    `layer_chance` and `layer_p` are for a random list with the same number of heads in each layer.
    """

    shared: tuple[Head, ...]
    chance: float
    p: float
    layer_chance: float
    layer_p: float

    def record(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return {**asdict(self), "shared": [str(head) for head in self.shared]}


class TransferScores(NamedTuple):
    """A probe's scores on another task. `majority` is the accuracy of the best constant guess."""

    accuracy: Estimate
    auroc: Estimate
    majority: float


def overlap(first: tuple[Head, ...], second: tuple[Head, ...], shape: tuple[int, ...]) -> Overlap:
    """Find the heads that two lists share, and run the two exact tests that `Overlap` describes.

    `shape` is the model's (layers, heads in a layer).
    """
    from scipy.stats import hypergeom

    layer_count, heads_per_layer = shape
    head_count = layer_count * heads_per_layer
    second_heads = set(second)
    shared = tuple(head for head in first if head in second_heads)

    # A random list is a draw without replacement, so the number of heads that it shares with a
    # fixed list is hypergeometric. That holds for the whole model, and also within each layer.
    first_counts = np.bincount([head.layer for head in first], minlength=layer_count)
    second_counts = np.bincount([head.layer for head in second], minlength=layer_count)
    possible_counts = np.arange(heads_per_layer + 1)
    layer_distributions = hypergeom.pmf(
        possible_counts, heads_per_layer, first_counts[:, None], second_counts[:, None]
    )
    # The distribution of a sum of independent counts is the convolution of their distributions.
    total_distribution = np.ones(1)
    for distribution in layer_distributions:
        total_distribution = np.convolve(total_distribution, distribution)

    return Overlap(
        shared,
        chance=len(first) * len(second) / head_count,
        # sf(n − 1) is the probability of more than n − 1, and so of at least n.
        p=float(hypergeom.sf(len(shared) - 1, head_count, len(first), len(second))),
        layer_chance=float(first_counts @ second_counts / heads_per_layer),
        layer_p=min(1.0, float(total_distribution[len(shared) :].sum())),
    )


def angles_between(first: Floats, second: Floats) -> Floats:
    """Return the angles in degrees between unit vectors, which lie along the last axis."""
    cosines = (first * second).sum(axis=-1)
    return np.asarray(np.degrees(np.arccos(cosines.clip(-1, 1))))


def random_angle_spread(dimensions: int) -> float:
    """Return how near to 90°, in degrees, about 95% of the angles between random vectors lie.

    The cosine between two random vectors is roughly normal, with mean 0 and standard deviation
    1/√dimensions, so 95% of cosines are within 1.96/√dimensions of 0. An angle of 90° − x has the
    cosine sin(x), so the arcsine turns that bound on the cosine into a distance from 90°.
    """
    largest_cosine = min(1, 1.96 / np.sqrt(dimensions))
    return float(np.degrees(np.arcsin(largest_cosine)))


def transfer_scores(logits: Floats, truth: Booleans, questions: Integers) -> TransferScores:
    """Score a probe's logits on another task's rows, with bootstrap intervals.

    `questions` has each row's question number, so that the rows of a question are resampled whole.
    The probe's threshold may not suit the other task. That lowers its accuracy but not its AUROC.
    """
    return TransferScores(
        accuracy=bootstrap_mean((logits > 0) == truth, questions),
        auroc=auroc(logits, truth, questions),
        majority=float(max(truth.mean(), 1 - truth.mean())),
    )
