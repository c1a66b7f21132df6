"""Stores a study's learned offsets, and the checkpoints of their training.

A study is one model with one labelled data set, and has a folder for what is fitted on them. Its
offsets are two trained vectors for each attention head. One is added to the head's output to steer
toward true answers, and one toward false answers. The `served` offsets are a second such pair for
an exported model, which adds them on the prompt's tokens too.

Saved arrays are marked by `with_revision`. Those of an earlier release are outdated if it trained
on other pairs of answers, or other tokens. Reading offsets needs neither the model nor torch.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from itiviz.cache import kinds, locks, tensors
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.migration.pairs import are_offsets_outdated, with_revision
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.vectors import Vectors

# Where the trained layers begin and end, as shares of the model's depth.
_LOWEST_TRAINED = 0.25
_HIGHEST_TRAINED = 0.875


def trained_layers(layer_count: int) -> range:
    """Return the layers whose heads get offsets.

    The lowest layers would cost the most time to train, and the highest mostly choose words.
    """
    start = math.floor(_LOWEST_TRAINED * layer_count)
    stop = math.ceil(_HIGHEST_TRAINED * layer_count)
    return range(start, stop)


def offsets_checksum(study: Study, served: bool = False) -> str | None:
    """Return a hash of the stored offsets, or None if they are missing, damaged or outdated."""
    arrays = _read_if_current(study, _offsets_entry(study, served))
    if arrays is None:
        return None
    return tensors.checksum(arrays)


def has_offsets(study: Study, served: bool = False) -> bool:
    return offsets_checksum(study, served) is not None


def load_offsets(study: Study, progress: Progress = silent, served: bool = False) -> Vectors:
    """Return the stored offsets, with the trained heads ranked by the size of their offsets.

    `progress` is unused. It is there because all functions that load steering vectors take one.
    """
    entry = _offsets_entry(study, served)
    if not entry.path.exists():
        raise ItivizError(f"{study.title} has no learned offsets yet. Learn them first.")
    arrays = entry.read()
    ranking = tuple(Head(layer, head) for layer, head in arrays["ranking"].tolist())
    return Vectors(arrays["true"], arrays["false"], ranking)


def save_offsets(study: Study, offsets: Vectors, served: bool = False) -> None:
    arrays = {"true": offsets.true, "false": offsets.false, "ranking": np.array(offsets.ranking)}
    _offsets_entry(study, served).save(with_revision(arrays))


@contextmanager
def training_lock(study: Study, progress: Progress) -> Iterator[None]:
    """Let one thread or process at a time train this study's offsets."""

    def report_waiting() -> None:
        progress("Waiting for the same training elsewhere", 0, 0)

    with locks.locked(f"learn-{fingerprint(str(study.folder))}", report_waiting):
        yield


def checkpoint_entry(study: Study, side: str, served: bool = False) -> Entry:
    """Return where the unfinished training of the "true" or the "false" offset is saved."""
    suffix = "-served" if served else ""
    return study.entry(kinds.OFFSETS, f"learning-{side}{suffix}.safetensors")


def load_checkpoint(study: Study, side: str, served: bool) -> Arrays | None:
    """Return the saved training state, or None if it is missing, damaged or outdated."""
    return _read_if_current(study, checkpoint_entry(study, side, served))


def save_checkpoint(study: Study, side: str, state: Arrays, served: bool) -> None:
    checkpoint_entry(study, side, served).save(with_revision(state))


def remove_checkpoints(study: Study, served: bool) -> None:
    for side in ("true", "false"):
        checkpoint_entry(study, side, served).delete()


def _offsets_entry(study: Study, served: bool) -> Entry:
    suffix = "-served" if served else ""
    return study.entry(kinds.OFFSETS, f"learned{suffix}.safetensors")


def _read_if_current(study: Study, entry: Entry) -> Arrays | None:
    arrays = entry.load()
    if arrays is None or are_offsets_outdated(study, arrays):
        return None
    return arrays
