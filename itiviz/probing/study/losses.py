"""The probes' validation loss, for a study that was saved without it."""

import math
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.probing.study.activations import SHARD_ROWS, Activations
from itiviz.probing.study.splits import Split

_MOST_BYTES = 300_000_000  # About half a second of reading.


def read_validation_loss(activations: Activations, fitted: Arrays, truth: Booleans) -> Floats:
    """(layer, head): the mean log loss of the `fitted` probes. Nothing is written.

    So that a large study opens quickly, only an evenly spaced sample of its shards is read.
    """
    weight, intercept = fitted["weight"], fitted["intercept"]
    validation = Split(fitted["split"]).validation
    shards = {path: rows for path, rows in activations.shards().items() if validation[rows].any()}
    losses = []
    for path in _sample(list(shards), shard_bytes=2 * weight.size * SHARD_ROWS):
        is_validation = validation[shards[path]]
        x = tensors.read(path)["heads"][:, :, is_validation].astype(np.float32)
        logits = (x @ weight[..., None])[..., 0] + intercept[..., None]
        margins = np.where(truth[shards[path]][is_validation], logits, -logits)
        losses.append(np.logaddexp(0, -margins))
    return np.asarray(np.concatenate(losses, axis=-1).mean(axis=-1))


def _sample(paths: list[Path], shard_bytes: int) -> list[Path]:
    count = min(len(paths), math.ceil(_MOST_BYTES / shard_bytes))
    return [paths[int((number + 0.5) * len(paths) / count)] for number in range(count)]
