"""Applying a LoRA adapter, saved in peft's format, to a model that the app's users share.

peft itself is not used here. It changes the model's layers for every caller, and cannot wrap the
faster layers that itiviz swaps in on a CPU, so it would need a second, slower copy of the model.
Here the adapter is a forward hook on each projection, which exists only while its caller holds the
model's lock. The weights never change. docs/results.md has the timings.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn


class LoraWeights(NamedTuple):
    """A LoRA update to one linear layer, which adds x · aᵀ · bᵀ to its output."""

    a: Tensor  # (rank, in_features)
    b: Tensor  # (out_features, rank)


def read_lora(folder: Path, dtype: torch.dtype = torch.float32) -> dict[str, LoraWeights]:
    """Return each adapted projection's weights by its name, with LoRA's scale folded into `b`."""
    config = json.loads((folder / "adapter_config.json").read_bytes())
    scale = config["lora_alpha"] / config["r"]
    tensors = load_file(folder / "adapter_model.safetensors")
    updates = {}
    for key, a in tensors.items():
        # A key is like "base_model.model.model.layers.0.mlp.up_proj.lora_A.weight".
        if "lora_A" in key:
            b = tensors[key.replace("lora_A", "lora_B")]
            name = key.removeprefix("base_model.model.").removesuffix(".lora_A.weight")
            updates[name] = LoraWeights(a.to(dtype), b.to(dtype) * scale)
    return updates


class LoraHooks:
    """The updates to a module's projections, by their names, ready to be switched on."""

    def __init__(
        self, module: nn.Module, updates: Mapping[str, LoraWeights], device: torch.device
    ) -> None:
        self._hooks = {
            module.get_submodule(name): _lora_hook(a.to(device), b.to(device))
            for name, (a, b) in updates.items()
        }

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Register the hooks. They are removed when the block ends, even by an exception."""
        with ExitStack() as stack:
            for projection, hook in self._hooks.items():
                stack.enter_context(projection.register_forward_hook(hook))
            yield


def _lora_hook(a: Tensor, b: Tensor) -> Callable[..., Tensor]:
    """Return a forward hook that adds x · aᵀ · bᵀ to a linear layer's output, for its input x."""

    def add_update(_projection: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        update = inputs[0].to(a).matmul(a.T).matmul(b.T)
        return output.add_(update.to(output))

    return add_update
