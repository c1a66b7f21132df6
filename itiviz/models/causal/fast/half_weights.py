"""Linear layers that store their weights in 16 bits and compute in float32, for x86 CPUs.

`HalfWeightLinear` replaces a float32 `nn.Linear`. Generating a token reads every weight once, so
its speed is bound by memory traffic, and weights of half the size about double it. A model that was
published in 16 bits loses next to nothing by this.

1. `available` says whether this CPU and this build of torch can do it.
2. `pack_linears` replaces a model's linear layers. To "pack" is torch's word for converting a
   weight to the layout that its kernel reads.
3. Each forward pass widens the weights to float32 as the kernel reads them.

The three `torch.ops.quantized` operators are not stable torch API, so each is called in one method
of `HalfWeightLinear` and nowhere else. They have no derivative.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import cast

import torch
from torch import Tensor, nn


class HalfWeightLinear(nn.Module):
    """A copy of `linear` with a float16 weight. Its input and output are float32."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features = linear.in_features
        self.weight_bytes = linear.weight.numel() * 2  # A float16 takes two bytes.
        weight = linear.weight.detach().float()
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, x: Tensor) -> Tensor:
        refuse_gradients(x)
        output: Tensor = torch.ops.quantized.linear_dynamic_fp16(x, self._packed)
        return output

    def weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        """Return float32 copies of the (out_features, in_features) weight and of the bias."""
        weight, bias = torch.ops.quantized.linear_unpack_fp16(self._packed)
        return weight, bias


def refuse_gradients(x: Tensor) -> None:
    """Raise if `x` needs a gradient. `backward` would only warn, and return a wrong one."""
    if x.requires_grad:
        raise RuntimeError("The fast layers carry no gradients. Load the model with `plain=True`.")


def available(device: torch.device) -> bool:
    """Return whether `HalfWeightLinear` can run on this device."""
    return (
        device.type == "cpu"
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
    )


def pack_linears(module: nn.Module) -> None:
    """Replace every `nn.Linear` in place. This is meant for weights published in 16 bits."""
    names = [name for name, child in module.named_modules() if type(child) is nn.Linear]

    def pack(name: str) -> None:
        linear = cast(nn.Linear, module.get_submodule(name))
        module.set_submodule(name, HalfWeightLinear(linear))

    # Packing one layer uses only one core, so several are packed at a time.
    with ThreadPoolExecutor(torch.get_num_threads()) as executor:
        list(executor.map(pack, names))  # Reading the results raises any error of a thread.


def is_packed(module: nn.Module) -> bool:
    """Return whether `pack_linears` has replaced any of the model's layers."""
    return any(isinstance(child, HalfWeightLinear) for child in module.modules())


def weight_bytes(module: nn.Module) -> int:
    """Return the memory that any model's weights take, whether or not they are packed.

    Weights that are offloaded to disk are on the meta device, and count as nothing.
    """
    packed_bytes = sum(getattr(layer, "weight_bytes", 0) for layer in module.modules())
    tensors = [*module.parameters(), *module.buffers()]  # GPTQ and AWQ keep weights as buffers.
    return packed_bytes + sum(tensor.nbytes for tensor in tensors if not tensor.is_meta)
