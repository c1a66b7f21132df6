"""The figures that a heatmap can show for each attention head, as (layer, head) arrays.

They come from a study, which has a probe for each head of one model: a classifier that tells true
answers from false ones by that head's output. To steer a head is to add a vector to its output.

- "accuracy": the validation accuracy of the head's probe.
- "effect": how much steering the head raises true answers' log-probability over false ones'.
- "removal": the same for setting the head's output to zero.
- "offsets": the size of the head's offsets, which are two steering vectors that were trained by
  gradients, one toward true answers and one toward false ones.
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

    It is in standard deviations of the head's output along its "mass-mean" direction, which runs
    from the mean on false answers to the mean on true ones. A head that was not trained gets NaN.
    If every offset is zero, all heads get 0.
    """
    offsets = load_offsets(study)
    length = np.sqrt((offsets.true**2 + offsets.false**2).sum(axis=-1) / 2)
    sizes = length / np.maximum(study.array("sigma.mass-mean"), 1e-12)
    untrained = np.nan if length.any() else 0
    return np.where(length > 0, sizes, untrained)
