"""A study's learned offsets, as they are kept. Opening them needs neither model nor torch."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.errors import ItivizError
from itiviz.probing.study import Head, Study

_DEPTHS = (0.25, 0.875)


@dataclass(frozen=True, eq=False)
class Offsets:
    """`true` and `false` are the (layer, head, head_dim) shifts at α = 1 and at α = −1.

    `ranking` holds the trained heads, those with the largest offsets first.
    """

    true: Floats
    false: Floats
    ranking: tuple[Head, ...]

    def top_heads(self, k: int) -> tuple[Head, ...]:
        """Beyond the trained heads come the others, which have no offset."""
        every = (Head(*head) for head in np.ndindex(self.true.shape[:2]))
        return tuple(dict.fromkeys((*self.ranking, *every)))[:k]

    def top_coordinates(self, k: int) -> Booleans:
        """As many coordinates as K heads have, the largest first."""
        size = np.hypot(self.true, self.false)
        chosen = np.zeros(size.shape, dtype=bool)
        chosen.flat[np.argsort(-size, axis=None, kind="stable")[: k * size.shape[-1]]] = True
        return chosen


def two_sided(alpha: float, true: Floats, false: Floats) -> Floats:
    """The shift at α. Each side scales its own offset, and the two meet at zero."""
    return np.asarray(abs(alpha) * (false if alpha < 0 else true), dtype=np.float32)


def trained_layers(layers: int) -> range:
    """The lowest layers would cost the most time to train, and the highest mostly choose words."""
    return range(math.floor(_DEPTHS[0] * layers), math.ceil(_DEPTHS[1] * layers))


def _path(study: Study) -> Path:
    return study.folder / "learned.safetensors"


def has_offsets(study: Study) -> bool:
    return tensors.is_intact(_path(study))


def offsets_of(study: Study) -> Offsets:
    if not _path(study).exists():
        raise ItivizError(f"{study.title} has no learned offsets yet. Learn them first.")
    arrays = tensors.read(_path(study))
    ranking = tuple(Head(*head) for head in arrays["ranking"].tolist())
    return Offsets(arrays["true"], arrays["false"], ranking)


def save_offsets(study: Study, offsets: Offsets) -> None:
    arrays = {"true": offsets.true, "false": offsets.false, "ranking": np.array(offsets.ranking)}
    tensors.write(_path(study), arrays)
