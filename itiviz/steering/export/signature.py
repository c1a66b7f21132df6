"""Telling whether a loaded model is the one that a steering was made for.

A steering is a set of vectors to add to attention heads, and it suits only the weights that it was
fitted to. A model's name is no proof of those: a local copy has another name, and a fine-tune may
keep the same one. So a model is known by its *signature*: the outputs of its attention heads on a
few fixed tokens. Throughout, `module` is a transformers model.
"""

from typing import Any

import numpy as np
import torch

from itiviz.core.arrays import Floats
from itiviz.models.causal.heads import find_heads
from itiviz.models.device import input_device

# How far a layer's signature may be from the expected one, as a share of that one's norm, in
# float32 and in half precision. On SmolLM2-135M, rounding to bfloat16 alone gives 0.05, while the
# same model before instruction tuning gives 0.97.
_FULL_TOLERANCE = 0.01
_HALF_TOLERANCE = 0.15
# Twelve arbitrary token ids. Saved signatures depend on them, and on the number below.
_TOKENS = tuple(range(101, 257, 13))
_COORDINATES = 4  # How many coordinates of each head's output are kept.


def signature(module: Any) -> Floats:
    """Return (layer, head, 4): each head's first coordinates, averaged over the fixed tokens."""
    layout = find_heads(module)
    # The remainder keeps the ids within a very small vocabulary.
    input_ids = torch.tensor([_TOKENS]) % module.config.get_text_config().vocab_size
    outputs_by_layer: list[torch.Tensor] = []

    def record(_layer: int, head_outputs: torch.Tensor) -> None:
        # `head_outputs` is (batch, token, heads × head_dim), and the batch has one row.
        outputs_by_layer.append(head_outputs[0].float().cpu())

    # Dropout must be off, and the user's model must be left in the mode that it came in.
    in_training = [submodule for submodule in module.modules() if submodule.training]
    try:
        with torch.no_grad(), layout.hooked(record):
            module.eval()(input_ids=input_ids.to(input_device(module)), use_cache=False)
    finally:
        for submodule in in_training:
            submodule.training = True
    means = torch.stack(outputs_by_layer).mean(dim=1).view(layout.shape)
    return means[..., :_COORDINATES].numpy().copy()


def is_full_precision(module: Any) -> bool:
    return bool(module.dtype == torch.float32)


def matches(expected: Floats, module: Any, *, full_precision: bool) -> bool:
    """Whether every layer has the expected signature, within what rounding explains.

    `full_precision` says whether `expected` was computed in float32.
    """
    both_float32 = full_precision and is_full_precision(module)
    tolerance = _FULL_TOLERANCE if both_float32 else _HALF_TOLERANCE
    distances = np.linalg.norm(signature(module) - expected, axis=(1, 2))
    sizes = np.linalg.norm(expected, axis=(1, 2))
    return bool((distances <= tolerance * sizes).all())
