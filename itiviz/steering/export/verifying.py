"""Checking that a reloaded baked model is the original with the shift in its biases."""

from collections.abc import Sequence

import numpy as np

from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.steering.export.biases import own_bias, projected
from itiviz.steering.export.signature import is_full_precision

_TINY = 1e-12


def baking_error(
    model: CausalModel, baked: CausalModel, passages: Sequence[str], intervention: Intervention
) -> float:
    """The share of the shift that the baked model gets wrong. A dropped bias gives 1.

    The biases are compared in every precision. The outputs are compared in float32 only: in half
    precision, a hook and a right bias round differently, and that grows from layer to layer.
    """
    errors = [_bias_error(model, baked, intervention)]
    if _has_stray_bias(model, baked):
        errors.append(1.0)
    if is_full_precision(model.module):
        errors.append(_output_error(model, baked, passages, intervention))
    return float(np.max(errors))


def _bias_error(model: CausalModel, baked: CausalModel, intervention: Intervention) -> float:
    """In the worst layer, as a share of W_O·shift. An unsteered layer is held to their mean."""
    missed, moved = [], []
    for layer in model.layout.attention_layers:
        wanted = projected(model, layer, intervention.shift[layer])
        missed.append(np.linalg.norm(own_bias(baked, layer) - wanted))
        moved.append(np.linalg.norm(wanted - own_bias(model, layer)))
    scales = np.where(np.array(moved) > 0, moved, np.mean(moved) + _TINY)
    return float(np.max(missed / scales))


def _has_stray_bias(model: CausalModel, baked: CausalModel) -> bool:
    """Switching on the output's bias also gives the queries, keys and values one. It must be 0."""
    original = dict(model.module.named_parameters())
    outputs = [each.projection for each in baked.layout.attention_layers.values()]
    for name, values in baked.module.named_parameters():
        owner, _, role = name.rpartition(".")
        if role != "bias" or name in original or values.is_meta:
            continue
        if baked.module.get_submodule(owner) not in outputs and values.any():
            return True
    return False


def _output_error(
    model: CausalModel, baked: CausalModel, passages: Sequence[str], intervention: Intervention
) -> float:
    """The log-probabilities' distance from a hook's on all positions, as a share of its effect."""
    sequences = [model.encode(text) for text in passages]
    runs = (model.answer_log_probs(sequences, each) for each in (None, intervention))
    missed = moved = 0.0
    for plain, hooked, found in zip(*runs, baked.answer_log_probs(sequences), strict=True):
        missed += float((found - hooked).square().sum())
        moved += float((plain - hooked).square().sum())
    return float((missed / max(moved, _TINY)) ** 0.5)
