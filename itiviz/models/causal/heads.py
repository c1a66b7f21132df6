"""Finding a model's attention heads, and hooks that read or shift them.

A head's activation is its slice of the input to the attention output projection. Every layer is
given one shape: what a layer lacks of that reads as zeros, and takes no shift.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import pad

from itiviz.core.errors import ItivizError

OUTPUT_PROJECTIONS = (
    "self_attn.o_proj",  # Llama, Mistral, Qwen, Phi-3, Gemma
    "attn.c_proj",  # GPT-2
    "attention.dense",  # GPT-NeoX
    "self_attn.out_proj",  # OPT, LFM2
    "self_attn.dense",  # Phi-2
    "self_attention.dense",  # Bloom
)


@dataclass(frozen=True)
class Attention:
    """`heads` counts query heads, and `head_dim` need not be the hidden size over `heads`."""

    projection: nn.Module
    heads: int
    head_dim: int

    def to_projection_input(self, x: Tensor) -> Tensor:
        """From (…, head, head_dim) in the layout's shape to the projection's input."""
        return x[..., : self.heads, : self.head_dim].flatten(-2)


@dataclass(frozen=True)
class HeadLayout:
    """`attending` has the layers with attention, by number. A hybrid model has others too."""

    layers: Sequence[nn.Module]
    attention_layers: dict[int, Attention]
    heads: int
    head_dim: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """(layer, head, head_dim)"""
        return len(self.layers), self.heads, self.head_dim

    @contextmanager
    def hooked(self, hook: Callable[[int, Tensor], Tensor | None]) -> Iterator[None]:
        """Call `hook(layer, x)` with x of shape (batch, position, head × head_dim).

        What it returns replaces x. Hooks fire in every thread, so hold the model's lock.
        """

        def before(layer: int, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor | None:
            own = self.attention_layers[layer]
            missing = 0, self.head_dim - own.head_dim, 0, self.heads - own.heads
            if not any(missing):
                return hook(layer, inputs[0])
            x = pad(inputs[0].unflatten(2, (own.heads, -1)), missing).flatten(2)
            changed = hook(layer, x)
            return own.to_projection_input(
                (x if changed is None else changed).unflatten(2, self.shape[1:])
            )

        def blank(layer: int, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            hook(layer, inputs[0].new_zeros(*inputs[0].shape[:2], self.heads * self.head_dim))

        with ExitStack() as stack:
            for n, layer in enumerate(self.layers):
                own = self.attention_layers.get(n)
                module, call = (own.projection, before) if own else (layer, blank)
                stack.enter_context(module.register_forward_pre_hook(partial(call, n)))
            yield


def find_heads(model: Any) -> HeadLayout:
    config = model.config.get_text_config()
    pattern = re.compile(rf"(.*)\.(\d+)\.(?:{'|'.join(map(re.escape, OUTPUT_PROJECTIONS))})")
    names = (name for name, _ in model.named_modules() if not re.search("vision|audio", name))
    found = list(filter(None, map(pattern.fullmatch, names)))
    if len({match[1] for match in found}) != 1:
        raise ItivizError(
            f"Cannot find attention heads in this {config.model_type} model. If it has any, add "
            "their output projection's name to OUTPUT_PROJECTIONS in itiviz.models.causal.heads."
        )
    attending = {int(match[2]): _attention(model, match[0], config) for match in found}
    return HeadLayout(
        list(model.get_submodule(found[0][1])),
        attending,
        max(each.heads for each in attending.values()),
        max(each.head_dim for each in attending.values()),
    )


def _attention(model: Any, name: str, config: Any) -> Attention:
    projection, block = model.get_submodule(name), model.get_submodule(name.rpartition(".")[0])
    width = getattr(projection, "in_features", None) or projection.nx  # GPT-2's Conv1D has `nx`.
    size = getattr(block, "v_head_dim", None) or getattr(block, "head_dim", None)
    size = size or width // config.num_attention_heads
    return Attention(projection, width // size, size)
