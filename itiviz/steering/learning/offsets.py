"""A study's learned offsets, as they are kept. Opening them needs neither model nor torch.

The `served` ones are a second pair, tuned to steer the prompt too.
"""

import math
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.learning.outdated import are_offsets_outdated, with_revision

_DEPTHS = (0.25, 0.875)


def trained_layers(layers: int) -> range:
    """The lowest layers would cost the most time to train, and the highest mostly choose words."""
    return range(math.floor(_DEPTHS[0] * layers), math.ceil(_DEPTHS[1] * layers))


def _path(study: Study, served: bool) -> Path:
    return study.folder / f"learned{'-served' * served}.safetensors"


def checkpoint_path(study: Study, side: str, served: bool = False) -> Path:
    return study.folder / f"learning-{side}{'-served' * served}.safetensors"


def offsets_checksum(study: Study, served: bool = False) -> str | None:
    """None until the study has offsets that were learned from its pairs as they are now."""
    try:
        arrays = tensors.read(_path(study, served))
    except DamagedFileError:
        return None
    return None if are_offsets_outdated(study, arrays) else tensors.checksum(arrays)


def has_offsets(study: Study, served: bool = False) -> bool:
    return offsets_checksum(study, served) is not None


def load_offsets(study: Study, progress: Progress = silent, served: bool = False) -> Vectors:
    """The shifts at α = 1 and α = −1. Only the trained heads are ranked, by their offsets."""
    if not _path(study, served).exists():
        raise ItivizError(f"{study.title} has no learned offsets yet. Learn them first.")
    arrays = tensors.read(_path(study, served))
    ranking = tuple(Head(*head) for head in arrays["ranking"].tolist())
    return Vectors(arrays["true"], arrays["false"], ranking)


def save_offsets(study: Study, offsets: Vectors, served: bool = False) -> None:
    arrays = {"true": offsets.true, "false": offsets.false, "ranking": np.array(offsets.ranking)}
    tensors.write(_path(study, served), with_revision(arrays))


def learn(study: Study, progress: Progress = silent, served: bool = False) -> None:
    """Give the study its offsets, unless it has them. Stopped training resumes."""
    from itiviz.steering.learning.shipped import shipped_offsets

    if has_offsets(study, served):
        return
    with study.in_use():
        if not served and (known := shipped_offsets(study)):
            save_offsets(study, known)
        else:
            from itiviz.steering.learning.training import learn_offsets

            if served:
                learn(study, progress)
            learn_offsets(study, progress, served)
