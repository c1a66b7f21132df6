"""The figures that a heatmap can show for each of a study's heads, as (layer, head) arrays.

- "accuracy": the validation accuracy of the head's probe.
- "effect": how much steering the head makes the model favour true answers, in nats.
- "removal": the same for setting the head's output to zero.
- "offsets": the size of the vectors that were learned for steering the head.
"""

from typing import Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import cached_effects, load_or_estimate_effects
from itiviz.steering.learning.offsets import has_offsets, load_offsets

Measure = Literal["accuracy", "effect", "removal", "offsets"]


def head_map(study: Study, name: Measure) -> Floats:
    """Return one figure for every head. The first use of "effect" or "removal" loads the model."""
    limits.check_choice("measure", name, get_args(Measure))
    if name == "accuracy":
        return study.accuracy
    if name == "offsets":
        return _offset_sizes(study)
    effects = load_or_estimate_effects(study)
    return effects.effect if name == "effect" else effects.removal


def cached_head_maps(study: Study) -> dict[Measure, Floats]:
    """Return the figures that the study has stored, by name. No model is loaded."""
    maps: dict[Measure, Floats] = {"accuracy": study.accuracy}
    if effects := cached_effects(study):
        maps["effect"] = effects.effect
        maps["removal"] = effects.removal
    if has_offsets(study):
        maps["offsets"] = _offset_sizes(study)
    return maps


def _offset_sizes(study: Study) -> Floats:
    """Return the root mean square length of each head's offsets toward true and toward false.

    It is in units of σ, the head's standard deviation along its mass-mean direction. A head that
    was not trained gets NaN, unless every offset is zero.
    """
    offsets = load_offsets(study)
    length = np.sqrt((offsets.true**2 + offsets.false**2).sum(axis=-1) / 2)
    sizes = length / np.maximum(study.array("sigma.mass-mean"), 1e-12)
    untrained = np.nan if length.any() else 0
    return np.where(length > 0, sizes, untrained)
