"""Linear layers that multiply in bfloat16 within a float32 model.

`BFloat16Linear` replaces a float32 `nn.Linear`. Reading many tokens at once is bound by matrix
products, which a CPU with bfloat16 instructions does over twice as fast in that type. Only the
products' inputs and outputs are rounded. The residual stream, the norms and the softmax stay in
float32, so the results are nearer to float32's than those of a model that is all in bfloat16.

The two `torch.ops.mkldnn` operators are not stable torch API, so each is called in one place. They
save rearranging the weight for every product, and have no derivative.
"""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from itiviz.models.device import cpu_has_bfloat16

_USUAL_TOKENS = 512  # The weight's layout is chosen for inputs of about this length.
_LOGITS_AT_ONCE = 12_000_000  # In bfloat16, they are few enough for the allocator to reuse.


class BFloat16Linear(nn.Module):
    """A copy of `layer` with a bfloat16 weight. Its output has the type `output_dtype`."""

    def __init__(self, layer: nn.Linear, output_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.in_features = layer.in_features
        self.out_features = layer.out_features
        self.weight_bytes = layer.weight.numel() * 2  # A bfloat16 takes two bytes.
        self._output_dtype = output_dtype
        self._bias = None if layer.bias is None else layer.bias.detach().bfloat16()
        self._weight = layer.weight.detach().bfloat16()
        if cpu_has_bfloat16():  # Another CPU may have to finish a study that such a one began.
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _USUAL_TOKENS)

    def forward(self, x: Tensor) -> Tensor:
        x = x.bfloat16()
        if self._weight.is_mkldnn:
            output = torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")
        else:
            output = linear(x, self._weight, self._bias)
        return cast(Tensor, output).to(self._output_dtype)


class BFloat16Head(nn.Module):
    """The output head. Fresh memory for all its logits would take as long as computing them."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.linear = BFloat16Linear(layer, torch.bfloat16)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, -2)
        vocab_size = self.linear.out_features
        # NumPy asks Linux for huge pages, and so takes far fewer page faults than torch.
        logits = torch.from_numpy(np.empty((len(tokens), vocab_size), np.float32))
        step = _LOGITS_AT_ONCE // vocab_size
        for start in range(0, len(tokens), step):
            logits[start : start + step] = self.linear(tokens[start : start + step])
        return logits.view(*x.shape[:-1], vocab_size)


def convert_head(module: Any) -> None:
    """Replace the output head of a language model in place."""
    module.set_output_embeddings(BFloat16Head(module.get_output_embeddings()))


def convert_linears(module: nn.Module) -> None:
    """Replace every `nn.Linear` in place. This is meant for weights published in bfloat16."""
    names = [name for name, child in module.named_modules() if type(child) is nn.Linear]
    for name in names:
        # A layer's largest tensor only feeds the next product, so it is not worth widening.
        output_dtype = torch.bfloat16 if name.endswith("gate_up_proj") else torch.float32
        layer = cast(nn.Linear, module.get_submodule(name))
        module.set_submodule(name, BFloat16Linear(layer, output_dtype))


def is_converted(module: nn.Module) -> bool:
    """Return whether `convert_linears` has replaced any of the model's layers."""
    return any(isinstance(child, BFloat16Linear) for child in module.modules())
