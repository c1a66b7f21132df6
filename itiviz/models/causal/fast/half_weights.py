"""Linear layers with 16-bit weights and float32 arithmetic, for x86 CPUs.

Decoding is bound by memory traffic, so halving the weights about doubles its speed. The
operators are not stable torch API, which is why they appear nowhere else.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import cast

import torch
from torch import Tensor, nn


class HalfWeightLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features = linear.in_features
        self.weight_bytes = linear.weight.numel() * 2
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, x: Tensor) -> Tensor:
        refuse_gradients(x)
        y: Tensor = torch.ops.quantized.linear_dynamic_fp16(x, self._packed)
        return y

    def unpacked(self) -> tuple[Tensor, Tensor | None]:
        """The weight and the bias, in float32."""
        weight, bias = torch.ops.quantized.linear_unpack_fp16(self._packed)
        return weight, bias


def refuse_gradients(x: Tensor) -> None:
    """The 16-bit operator has no derivative. Backward would only warn, and leave out its branch."""
    if x.requires_grad:
        raise RuntimeError("The fast layers carry no gradients. Load the model with `plain=True`.")


def is_packed(model: nn.Module) -> bool:
    return any(isinstance(each, HalfWeightLinear) for each in model.modules())


def available(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
    )


def pack_linears(module: nn.Module) -> None:
    """Replace the plain linear layers in place. Meant for weights published in 16 bits."""
    names = [name for name, child in module.named_modules() if type(child) is nn.Linear]

    def pack(name: str) -> None:
        module.set_submodule(name, HalfWeightLinear(cast(nn.Linear, module.get_submodule(name))))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # Packing uses one core a layer.
        list(pool.map(pack, names))


def weight_bytes(model: nn.Module) -> int:
    packed = sum(m.weight_bytes for m in model.modules() if isinstance(m, HalfWeightLinear))
    tensors = (*model.parameters(), *model.buffers())  # GPTQ and AWQ keep their weights as buffers.
    return packed + sum(tensor.nbytes for tensor in tensors if not tensor.is_meta)
