"""Finding a model's attention heads, and hooks that read or shift them.

A head's activation is its slice of the input to the attention output projection.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor, nn

from itiviz.core.errors import ItivizError

OUTPUT_PROJECTIONS = (
    "self_attn.o_proj",  # Llama, Mistral, Qwen, Phi-3, Gemma
    "attn.c_proj",  # GPT-2
    "attention.dense",  # GPT-NeoX
    "self_attn.out_proj",  # OPT
    "self_attention.dense",  # Bloom
)


@dataclass(frozen=True)
class HeadLayout:
    """`heads` counts query heads, and `head_dim` need not be the hidden size over `heads`."""

    layers: Sequence[nn.Module]
    projections: Sequence[nn.Module]
    heads: int
    head_dim: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """(layer, head, head_dim)"""
        return len(self.projections), self.heads, self.head_dim

    @contextmanager
    def hooked(self, hook: Callable[[int, Tensor], Tensor | None]) -> Iterator[None]:
        """Call `hook(layer, x)` with x of shape (batch, position, head × head_dim).

        What it returns replaces x. Hooks fire in every thread, so hold the model's lock.
        """

        def before(layer: int, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor | None:
            return hook(layer, inputs[0])

        with ExitStack() as stack:
            for layer, projection in enumerate(self.projections):
                stack.enter_context(projection.register_forward_pre_hook(partial(before, layer)))
            yield


def find_heads(model: Any) -> HeadLayout:
    config = model.config.get_text_config()
    pattern = re.compile(rf"\.\d+\.({'|'.join(map(re.escape, OUTPUT_PROJECTIONS))})$")
    names = [name for name, _ in model.named_modules() if pattern.search(name)]
    names = [name for name in names if "vision" not in name]
    found = [model.get_submodule(name) for name in names]
    # GPT-2's Conv1D calls its input width `nx`.
    widths = {getattr(module, "in_features", None) or module.nx for module in found}
    if len(widths) != 1 or len(found) != config.num_hidden_layers:
        raise ItivizError(
            f"Cannot find attention heads in every layer of this {config.model_type} model. Use a "
            "Llama, Mistral, Qwen, Phi-3, Gemma, GPT-2, GPT-NeoX, OPT or Bloom model, or add the "
            "name of its attention output projection to OUTPUT_PROJECTIONS in itiviz.models.heads."
        )
    heads = config.num_attention_heads
    layers = [model.get_submodule(name.rsplit(".", 2)[0]) for name in names]
    return HeadLayout(layers, found, heads, widths.pop() // heads)
