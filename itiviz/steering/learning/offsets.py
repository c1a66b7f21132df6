"""A study's learned offsets, as they are kept. Opening them needs neither model nor torch."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.vectors import Vectors

_DEPTHS = (0.25, 0.875)


def trained_layers(layers: int) -> range:
    """The lowest layers would cost the most time to train, and the highest mostly choose words."""
    return range(math.floor(_DEPTHS[0] * layers), math.ceil(_DEPTHS[1] * layers))


def _path(study: Study) -> Path:
    return study.folder / "learned.safetensors"


def checkpoint_of(study: Study, side: str) -> Path:
    return study.folder / f"learning-{side}.safetensors"


def offsets_checksum(study: Study) -> str | None:
    """None until the study has offsets."""
    with suppress(DamagedFileError):
        return tensors.checksum(tensors.read(_path(study)))
    return None


def has_offsets(study: Study) -> bool:
    return offsets_checksum(study) is not None


def offsets_of(study: Study, progress: Progress = silent) -> Vectors:
    """The shifts at α = 1 and α = −1. Only the trained heads are ranked, by their offsets."""
    if not _path(study).exists():
        raise ItivizError(f"{study.title} has no learned offsets yet. Learn them first.")
    arrays = tensors.read(_path(study))
    ranking = tuple(Head(*head) for head in arrays["ranking"].tolist())
    return Vectors(arrays["true"], arrays["false"], ranking)


def save_offsets(study: Study, offsets: Vectors) -> None:
    arrays = {"true": offsets.true, "false": offsets.false, "ranking": np.array(offsets.ranking)}
    tensors.write(_path(study), arrays)


def learn(study: Study, progress: Progress = silent) -> None:
    """Give the study its offsets, unless it has them. Stopped training resumes."""
    from itiviz.steering.learning.shipped import shipped_offsets

    if has_offsets(study):
        return
    with study.in_use():
        if known := shipped_offsets(study):
            save_offsets(study, known)
        else:
            from itiviz.steering.learning.training import learn_offsets

            learn_offsets(study, progress)
