"""Ranking the heads of a study that was saved without its probes' validation losses.

A study holds a probe for each attention head of a model: a logistic regression that tells true
texts from false ones by the head's activation. Heads of equal accuracy are ranked by the probe's
validation loss. Earlier releases did not store that loss, and gave a tie to the lowest layer.

For their studies the loss is computed from the saved activations. If another head is now the best,
the caller computes the best head's accuracy figures again. Nothing is written.
"""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.activations import SHARD_ROWS, Activations
from itiviz.probing.study.splits import Split

_FLOAT16_BYTES = 2
_MOST_BYTES = 300_000_000  # About half a second of reading.


def are_estimates_outdated(arrays: Arrays, is_best_head_the_lowest: Callable[[], bool]) -> bool:
    """Tell whether a study's saved accuracy figures are for a head that is no longer its best.

    `is_best_head_the_lowest` tells whether today's best head is also the one that the old rule,
    the lowest layer first, would choose.
    """
    return "validation_loss" not in arrays and not is_best_head_the_lowest()


def validation_loss(
    arrays: Arrays, activations: Activations, read_labels: Callable[[], Booleans]
) -> Floats:
    """Return each probe's mean log loss as (layer, head), from a study's fitted `arrays`.

    The activations are saved in shards, which are files of SHARD_ROWS examples each. So that a
    large old study opens quickly, only an evenly spaced sample of the shards is read.
    """
    if "validation_loss" in arrays:
        return arrays["validation_loss"]
    weight = arrays["weight"]  # (layer, head, head_dim)
    intercept = arrays["intercept"]
    labels = read_labels()
    is_validation = Split(arrays["split"]).validation
    shards = activations.shards()
    paths = [path for path, rows in shards.items() if is_validation[rows].any()]
    losses = []
    for path in _sample(paths, shard_bytes=_FLOAT16_BYTES * weight.size * SHARD_ROWS):
        rows = shards[path]
        # x is (layer, head, example, head_dim), and the logits are (layer, head, example).
        x = tensors.read(path)["heads"][:, :, is_validation[rows]].astype(np.float32)
        logits = (x @ weight[..., None])[..., 0] + intercept[..., None]
        margins = np.where(labels[rows][is_validation[rows]], logits, -logits)
        losses.append(np.logaddexp(0, -margins))  # The log loss: -log sigmoid(m) = log(1 + e^-m).
    return np.asarray(np.concatenate(losses, axis=-1).mean(axis=-1))


def _sample(paths: list[Path], shard_bytes: int) -> list[Path]:
    """Return as many paths as fit in _MOST_BYTES, from the middles of equal parts of the list."""
    count = min(len(paths), math.ceil(_MOST_BYTES / shard_bytes))
    return [paths[int((number + 0.5) * len(paths) / count)] for number in range(count)]
