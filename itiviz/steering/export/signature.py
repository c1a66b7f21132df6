"""Telling whether a loaded model is the one that a steering was made for.

A name is no proof: a local copy has another, and a fine-tune may keep it. So the model is known
by what its heads make of a few fixed tokens.
"""

from typing import Any

import numpy as np
import torch

from itiviz.core.arrays import Floats
from itiviz.models.causal.heads import find_heads
from itiviz.models.device import input_device

# On SmolLM2-135M, bfloat16 alone gives 0.05, and the model before instruction tuning 0.97.
_FULL_TOLERANCE, _HALF_TOLERANCE = 0.01, 0.15
_TOKENS = tuple(range(101, 257, 13))
_KEPT = 4


def signature(module: Any) -> Floats:
    """(layer, head, _KEPT): the first coordinates of each head, averaged over the tokens."""
    layout, layers = find_heads(module), list[torch.Tensor]()
    ids = torch.tensor([_TOKENS]) % module.config.get_text_config().vocab_size
    training = [each for each in module.modules() if each.training]
    try:
        with torch.no_grad(), layout.hooked(lambda _, x: layers.append(x[0].float().cpu())):
            module.eval()(input_ids=ids.to(input_device(module)), use_cache=False)
    finally:
        for each in training:
            each.training = True
    return torch.stack(layers).mean(dim=1).view(layout.shape)[..., :_KEPT].numpy().copy()


def is_full_precision(module: Any) -> bool:
    return bool(module.dtype == torch.float32)


def matches(expected: Floats, module: Any, *, full_precision: bool) -> bool:
    """No layer may differ by more than the coarser of the two precisions explains."""
    gaps, sizes = (np.linalg.norm(x, axis=(1, 2)) for x in (signature(module) - expected, expected))
    exact = full_precision and is_full_precision(module)
    return bool((gaps <= (_FULL_TOLERANCE if exact else _HALF_TOLERANCE) * sizes).all())
