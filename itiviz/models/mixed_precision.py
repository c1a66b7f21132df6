"""Deciding when a language model reads texts in mixed precision.

In mixed precision a float32 model does its matrix products in bfloat16, which is faster on a CPU
that has instructions for it. That takes a second copy of the weights, and slightly changes the
results. So it is used only to build a *study*, the analysis of one model's heads on one data set,
and to score that study's steerings. Answers are always written by the model's first copy.
"""

import json

from itiviz.core import settings
from itiviz.models.identity import ModelRef, config_path, is_adapter

MIXED = "mixed"
"""Its name, where other precisions have that of a dtype."""

_MAX_LAYER_WEIGHTS = 500e6  # Two copies of a larger model would push each other out of memory.


def is_allowed() -> bool:
    """Return whether models run on the CPU, and the user has set no precision or memory limit."""
    from itiviz.models import device  # It imports torch, which is slow.

    if settings.precision_name() or settings.memory_limits():
        return False
    return device.pick_device().type == "cpu"


def is_faster() -> bool:
    """Return whether mixed precision is allowed, and this CPU has the instructions for it."""
    from itiviz.models import device

    return is_allowed() and device.cpu_has_bfloat16()


def suits(ref: ModelRef) -> bool:
    """Return whether it is faster here, and the model is a small one, published in bfloat16."""
    if not is_faster() or is_adapter(ref):
        return False
    try:
        config = json.loads(config_path(ref).read_bytes())
        dtype = config.get("dtype") or config.get("torch_dtype")
        # A transformer's layer has about 12 square matrices' worth of weights.
        weights = 12 * config["num_hidden_layers"] * config["hidden_size"] ** 2
    except (ValueError, AttributeError, KeyError, TypeError):
        return False  # If the file is not valid, loading the model will say so.
    return bool(dtype == "bfloat16" and weights <= _MAX_LAYER_WEIGHTS)
