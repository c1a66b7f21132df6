"""Linear layers that multiply in 8-bit integers, which is twice as fast as in bfloat16.

Each row of the weight, and each token of the input, is scaled so that its largest value is 127, and
is then rounded. One scale for all tokens would not do, since a few have values a hundred times as
large as the rest. The verifier bears this rounding, and a small language model does not.

It needs the integer instructions that every x86 CPU with bfloat16 instructions has. The two
`torch.ops.onednn` operators are not stable torch API, so each is called in one place.
"""

from typing import cast

import torch
from torch import Tensor, nn

_LARGEST = 127
_ZERO_POINT = 128  # The fast kernel takes unsigned inputs, in which this number stands for zero.


class Int8Linear(nn.Module):
    """A copy of a bfloat16 `linear` that has a bias. It carries no gradients."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self.weight_bytes = linear.weight.numel()
        weight, scales = _rounded(linear.weight.detach().float())
        self._packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._scales = scales.flatten()
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, x: Tensor) -> Tensor:
        tokens, token_scales = _rounded(x)
        products = torch.ops.onednn.qlinear_pointwise(
            tokens.view(torch.uint8).add_(_ZERO_POINT),  # A negative number wraps around.
            x_scale=1.0,
            x_zero_point=_ZERO_POINT,
            qw=self._packed,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=x.dtype,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        return torch.addcmul(self.bias, products, token_scales, out=products)


def _rounded(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return integers and a scale for each row, whose product is close to x."""
    scales = x.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-6).div_(_LARGEST)
    return (x / scales).round_().clamp_(-_LARGEST, _LARGEST).to(torch.int8), scales


def quantize_linears(module: nn.Module) -> None:
    """Replace every `nn.Linear` in place."""
    names = [name for name, child in module.named_modules() if type(child) is nn.Linear]
    for name in names:
        module.set_submodule(name, Int8Linear(cast(nn.Linear, module.get_submodule(name))))
