"""The figures that a heatmap can show for every head."""

from typing import Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import cached_effects, load_or_estimate_effects
from itiviz.steering.learning.offsets import has_offsets, load_offsets

Measure = Literal["accuracy", "effect", "removal", "offsets"]


def head_map(study: Study, name: Measure) -> Floats:
    """(layer, head). Effects are measured on first use."""
    limits.check_choice("measure", name, get_args(Measure))
    if name in ("effect", "removal"):
        return np.asarray(getattr(load_or_estimate_effects(study), name))
    return study.accuracy if name == "accuracy" else _offset_sizes(study)


def cached_head_maps(study: Study) -> dict[Measure, Floats]:
    """Those that need no model."""
    found: dict[Measure, Floats] = {"accuracy": study.accuracy}
    if effects := cached_effects(study):
        found |= {"effect": effects.effect, "removal": effects.removal}
    if has_offsets(study):
        found["offsets"] = _offset_sizes(study)
    return found


def _offset_sizes(study: Study) -> Floats:
    """The two offsets' root mean square length, in the head's σ. NaN where none was trained."""
    offsets = load_offsets(study)
    length = np.sqrt((offsets.true**2 + offsets.false**2).sum(axis=-1) / 2)
    sizes = length / np.maximum(study.array("sigma.mass-mean"), 1e-12)
    return np.where(length > 0, sizes, np.nan if length.any() else 0)
