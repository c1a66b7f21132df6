"""Estimates every head's accuracy while a study is still being built, so that it can be shown.

A build saves the model's activations in shards, files of consecutive rows. Whenever one is saved:

1. Deal the questions that have been read into two halves.
2. Fit each head's probe (a true/false classifier) on one half, and score it on the other.
3. Swap the halves, and report each head's accuracy over both.

Nothing is saved and no random number is drawn, so the finished study is the same with or without
this. Estimates are spaced so that they take about a twentieth of the time.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Booleans, Floats
from itiviz.data.dataset import Dataset, Terms
from itiviz.probing.study.activations import Activations, read_shards

_WORK_PER_ESTIMATE = 20  # After an estimate, the build works this many times as long as it took.


@dataclass(frozen=True, eq=False)
class Provisional:
    """Each head's `accuracy`, as (layer, head), from `rows` of the data's `total_rows`.

    `guessing` is the accuracy of always giving the commoner label, and `terms` name the labels.
    """

    accuracy: Floats
    guessing: float
    rows: int
    total_rows: int
    terms: Terms


Listener = Callable[[Provisional], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Have any build that this thread runs inside the block pass its estimates to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Reporter:
    """Makes the estimates of one build. It does nothing outside a `reporting_to` block."""

    def __init__(self, dataset: Dataset, activations: Activations) -> None:
        self._dataset = dataset
        self._activations = activations
        self._next_time = 0.0

    def update(self, saved_shards: Sequence[Path]) -> None:
        """Estimate from these shards, unless it is too soon after the last estimate."""
        listener = _listener.get()
        start = time.monotonic()
        if listener is None or start < self._next_time:
            return
        result = estimate(self._dataset, self._activations, saved_shards)
        if result is not None:
            listener(result)
            end = time.monotonic()
            self._next_time = end + _WORK_PER_ESTIMATE * (end - start)


def estimate(
    dataset: Dataset, activations: Activations, shards: Sequence[Path]
) -> Provisional | None:
    """Follow the module's three steps. Return None while either half lacks one of the labels."""
    if not shards:
        return None
    all_rows = np.arange(activations.rows)
    rows_of_shard = activations.shards()
    rows = np.concatenate([all_rows[rows_of_shard[path]] for path in shards])
    labels = dataset.truth[rows]
    # A unit is a question with all its answers, which must not be on both sides.
    _, unit_numbers = np.unique(dataset.units[rows], return_inverse=True)
    in_first_half = unit_numbers % 4 < 2  # In twos, as a file's labels may alternate.
    if len(set(labels[in_first_half])) < 2 or len(set(labels[~in_first_half])) < 2:
        return None
    layer_count = tensors.shape(shards[0], "heads")[0]
    accuracy = [
        _cross_validate(read_shards(shards, layer).astype(np.float32), labels, in_first_half)
        for layer in range(layer_count)
    ]
    guessing = float(max(labels.mean(), 1 - labels.mean()))
    return Provisional(np.stack(accuracy), guessing, len(rows), activations.rows, dataset.terms)


def _cross_validate(x: Floats, labels: Booleans, in_first_half: Booleans) -> Floats:
    """Return each head's accuracy when each half is scored by a probe of the other.

    `x` is one layer's activations, as (head, example, head_dim).
    """
    # Late, because it imports torch, which the pages that import this module can do without.
    from itiviz.probing.probes.fitting import held_out_accuracy

    first_share = in_first_half.mean()
    on_first = held_out_accuracy(x, labels, fitted_on=~in_first_half)
    on_second = held_out_accuracy(x, labels, fitted_on=in_first_half)
    return np.asarray(first_share * on_first + (1 - first_share) * on_second)
