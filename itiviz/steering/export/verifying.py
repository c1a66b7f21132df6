"""Checking a *baked* model: a copy whose attention biases stand in for steering hooks.

Steering adds a vector, the *shift*, to the outputs of some attention heads. An `Intervention` holds
that shift for a forward hook to add. Baking instead adds W_O·shift to the bias of each attention
output projection W_O.

Once the copy is saved and reloaded, each projection must have the original's bias plus W_O·shift,
and the copy must predict what the original `model` does when the hook adds the shift.
"""

from collections.abc import Sequence

import numpy as np

from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.steering.export.biases import own_bias, projected
from itiviz.steering.export.signature import is_full_precision

_TINY = 1e-12  # Avoids a division by zero.


def baking_error(
    model: CausalModel, baked: CausalModel, passages: Sequence[str], intervention: Intervention
) -> float:
    """Return the share of the shift that the baked model gets wrong. A dropped bias gives 1.

    The biases are compared in every precision. The outputs are compared in float32 only: in half
    precision, a hook and a correct bias round differently, and the gap grows from layer to layer.
    """
    errors = [_bias_error(model, baked, intervention)]
    if _has_stray_bias(model, baked):
        errors.append(1.0)
    if is_full_precision(model.module):
        errors.append(_output_error(model, baked, passages, intervention))
    return float(np.max(errors))


def _bias_error(model: CausalModel, baked: CausalModel, intervention: Intervention) -> float:
    """Return the worst layer's error in its bias, as a share of the length of W_O·shift.

    A layer that is not steered has no such length, and uses the mean over the layers.
    """
    errors, shift_lengths = [], []
    for layer in model.layout.attention_layers:
        wanted = projected(model, layer, intervention.shift[layer])  # W_O·shift + the old bias.
        errors.append(np.linalg.norm(own_bias(baked, layer) - wanted))
        shift_lengths.append(np.linalg.norm(wanted - own_bias(model, layer)))
    scales = np.where(np.array(shift_lengths) > 0, shift_lengths, np.mean(shift_lengths) + _TINY)
    return float(np.max(errors / scales))


def _has_stray_bias(model: CausalModel, baked: CausalModel) -> bool:
    """Whether baking left a non-zero bias anywhere but in the output projections.

    The config option that gives the output projection a bias also gives one to the query, key and
    value projections. Those must stay zero.
    """
    original = dict(model.module.named_parameters())
    outputs = [attention.projection for attention in baked.layout.attention_layers.values()]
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
    """Compare log-probabilities on the passages: ‖baked − hooked‖ / ‖plain − hooked‖."""
    sequences = [model.encode(text) for text in passages]
    plain_run = model.answer_log_probs(sequences, None)
    hooked_run = model.answer_log_probs(sequences, intervention)
    baked_run = baked.answer_log_probs(sequences)
    squared_error = squared_effect = 0.0
    for plain, hooked, reloaded in zip(plain_run, hooked_run, baked_run, strict=True):
        squared_error += float((reloaded - hooked).square().sum())
        squared_effect += float((plain - hooked).square().sum())
    return float((squared_error / max(squared_effect, _TINY)) ** 0.5)
