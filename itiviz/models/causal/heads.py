"""Finding a transformers model's attention heads, and hooks that read or change their outputs.

An attention layer joins its heads' outputs end to end, and passes them to its output projection
(`o_proj` in Llama). So a head's activation is its slice of that projection's input, and a forward
pre-hook on the projection can read it or add to it.

The rest of itiviz sees every model as one (layer, head, head_dim) array. In a few models the layers
differ: some have fewer or narrower heads, or no attention at all. What such a layer lacks reads as
zeros, and changes to it are ignored.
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

HeadHook = Callable[[int, Tensor], Tensor | None]
"""Gets a layer's index and its heads' outputs, as (batch, position, head × head_dim).

It returns the outputs to use instead, or None to leave them.
"""


@dataclass(frozen=True)
class LayerHeads:
    """One layer's output projection, and the heads that feed it.

    `heads` counts query heads. `head_dim` need not be the hidden size divided by `heads`.
    """

    projection: nn.Module
    heads: int
    head_dim: int

    def to_projection_input(self, x: Tensor) -> Tensor:
        """Cut (…, head, head_dim) down to this layer's own sizes, and flatten those two axes."""
        return x[..., : self.heads, : self.head_dim].flatten(-2)


@dataclass(frozen=True)
class HeadLayout:
    """All of a model's heads.

    Attributes:
        layers: Every decoder layer, in order.
        attention_layers: The heads of each layer that has attention, by the layer's index.
        heads: The most heads that any layer has.
        head_dim: The size of the widest head.
    """

    layers: Sequence[nn.Module]
    attention_layers: dict[int, LayerHeads]
    heads: int
    head_dim: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """The sizes of the axes (layer, head, head_dim)."""
        return len(self.layers), self.heads, self.head_dim

    @contextmanager
    def hooked(self, hook: HeadHook) -> Iterator[None]:
        """Within the block, call `hook` once for each layer of every forward pass.

        Hooks fire in every thread, so hold the lock of a model that is shared.
        """

        def before_projection(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
            layer_heads = self.attention_layers[layer]
            missing_heads = self.heads - layer_heads.heads
            missing_dims = self.head_dim - layer_heads.head_dim
            if not (missing_heads or missing_dims):
                return hook(layer, inputs[0])
            # Pad this smaller layer with zeros for the hook, and cut the padding off afterwards.
            by_head = inputs[0].unflatten(2, (layer_heads.heads, -1))
            padded = pad(by_head, (0, missing_dims, 0, missing_heads)).flatten(2)
            changed = hook(layer, padded)
            if changed is None:
                changed = padded  # The hook may have changed it in place.
            by_head = changed.unflatten(2, (self.heads, self.head_dim))
            return layer_heads.to_projection_input(by_head)

        def before_layer_without_heads(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> None:
            """Show the hook zeros, so that it is called for every layer. Ignore its result."""
            batch_size, length = inputs[0].shape[:2]
            hook(layer, inputs[0].new_zeros(batch_size, length, self.heads * self.head_dim))

        with ExitStack() as stack:
            for index, layer in enumerate(self.layers):
                if index in self.attention_layers:
                    projection = self.attention_layers[index].projection
                    handle = projection.register_forward_pre_hook(partial(before_projection, index))
                else:
                    pre_hook = partial(before_layer_without_heads, index)
                    handle = layer.register_forward_pre_hook(pre_hook)
                stack.enter_context(handle)  # The hook is removed when the block ends.
            yield


def find_heads(model: Any) -> HeadLayout:
    """Find the heads of a model's text decoder, by the names of its output projections."""
    config = model.config.get_text_config()
    # The pattern matches a name such as "model.layers.3.self_attn.o_proj". There `layer_list` is
    # "model.layers", and `index` is 3.
    endings = "|".join(re.escape(name) for name in OUTPUT_PROJECTIONS)
    pattern = re.compile(rf"(?P<layer_list>.*)\.(?P<index>\d+)\.(?:{endings})")
    matches = []
    for name, _ in model.named_modules():
        match = pattern.fullmatch(name)
        if match and "vision" not in name and "audio" not in name:
            matches.append(match)

    layer_list_names = {match["layer_list"] for match in matches}
    if len(layer_list_names) != 1:
        raise ItivizError(
            f"Cannot find attention heads in this {config.model_type} model. If it has any, add "
            "their output projection's name to OUTPUT_PROJECTIONS in itiviz.models.causal.heads."
        )
    attention_layers = {
        int(match["index"]): _layer_heads(model, match.string, config) for match in matches
    }
    return HeadLayout(
        layers=list(model.get_submodule(layer_list_names.pop())),
        attention_layers=attention_layers,
        heads=max(layer.heads for layer in attention_layers.values()),
        head_dim=max(layer.head_dim for layer in attention_layers.values()),
    )


def _layer_heads(model: Any, projection_name: str, config: Any) -> LayerHeads:
    """Work out how the input of one output projection divides into heads."""
    projection = model.get_submodule(projection_name)
    attention_name, _, _ = projection_name.rpartition(".")
    attention = model.get_submodule(attention_name)
    width = getattr(projection, "in_features", None) or projection.nx  # GPT-2's Conv1D has `nx`.
    # A head's output is as wide as its values, which in some models differ from its queries.
    head_dim = getattr(attention, "v_head_dim", None) or getattr(attention, "head_dim", None)
    if not head_dim:
        head_dim = width // config.num_attention_heads
    return LayerHeads(projection, width // head_dim, head_dim)
