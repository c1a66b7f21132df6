"""Three measures of whether two tasks use a model's attention heads in the same way.

- Overlap: do the two have the same best heads, more than chance would give?
- Angle: within a head, do their two directions point the same way?
- Transfer: does a probe from one task classify the other's rows?

These are functions of arrays. `relation.py` applies them to saved studies.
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
    """`majority` is the accuracy of always guessing the commoner label."""

    accuracy: Estimate
    auroc: Estimate
    majority: float


def overlap(first: tuple[Head, ...], second: tuple[Head, ...], shape: tuple[int, ...]) -> Overlap:
    """Run both exact hypergeometric tests. `shape` is the model's (layers, heads in a layer)."""
    from scipy.stats import hypergeom

    layer_count, heads_per_layer = shape
    head_count = layer_count * heads_per_layer
    second_heads = set(second)
    shared = tuple(head for head in first if head in second_heads)

    # The count that is shared within one layer is hypergeometric, and the layers' counts add up.
    first_counts = np.bincount([head.layer for head in first], minlength=layer_count)
    second_counts = np.bincount([head.layer for head in second], minlength=layer_count)
    possible_counts = np.arange(heads_per_layer + 1)
    layer_distributions = hypergeom.pmf(
        possible_counts, heads_per_layer, first_counts[:, None], second_counts[:, None]
    )
    total_distribution = np.ones(1)
    for distribution in layer_distributions:
        total_distribution = np.convolve(total_distribution, distribution)

    return Overlap(
        shared,
        chance=len(first) * len(second) / head_count,
        p=float(hypergeom.sf(len(shared) - 1, head_count, len(first), len(second))),
        layer_chance=float(first_counts @ second_counts / heads_per_layer),
        layer_p=min(1.0, float(total_distribution[len(shared) :].sum())),
    )


def angles_between(first: Floats, second: Floats) -> Floats:
    """Return the angles in degrees between unit vectors, which lie along the last axis."""
    cosines = (first * second).sum(axis=-1)
    return np.asarray(np.degrees(np.arccos(cosines.clip(-1, 1))))


def random_angle_spread(dimensions: int) -> float:
    """Return how near to 90°, in degrees, about 95% of the angles between random vectors lie."""
    largest_cosine = min(1, 1.96 / np.sqrt(dimensions))
    return float(np.degrees(np.arcsin(largest_cosine)))


def transfer_scores(logits: Floats, truth: Booleans, questions: Integers) -> TransferScores:
    """Score a probe's logits on another task's rows. Intervals resample the rows' `questions`.

    The probe's threshold may not suit the other task. That lowers its accuracy but not its AUROC.
    """
    return TransferScores(
        accuracy=bootstrap_mean((logits > 0) == truth, questions),
        auroc=auroc(logits, truth, questions),
        majority=float(max(truth.mean(), 1 - truth.mean())),
    )
