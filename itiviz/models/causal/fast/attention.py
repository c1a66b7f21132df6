"""Attention that skips the keys which the mask hides.

It replaces one call of `scaled_dot_product_attention` on a whole sequence. itiviz packs many texts
into one sequence (see `packing.py`), with a mask that lets each token see only its own text. The
plain call scores every query against every key, and the mask then discards nearly all the scores.
On a CPU it is faster never to compute them:

1. `split_mask` divides the queries into blocks of 64, and lists the keys that each block can see.
   This happens once for a forward pass, and serves every layer.
2. `attend_in_blocks` runs ordinary attention for each block, on those keys alone.
3. `install` registers this with transformers, so that a model's forward pass takes the blocks as
   a keyword argument. A call without `blocks` runs as it did before.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

_IMPLEMENTATION_NAME = "itiviz"
_QUERIES_PER_BLOCK = 64

AttentionFunction = Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor]
"""Takes the query, the key, the value and the attention mask, and returns the heads' outputs."""


class QueryBlock(NamedTuple):
    """Consecutive queries, and the part of the attention mask that matters to them."""

    queries: slice
    keys: Tensor  # The positions of the keys that at least one of the queries can see.
    mask: Tensor  # (1, 1, query, key), for just these queries and keys.


def split_mask(attention_mask: Tensor) -> list[QueryBlock]:
    """Divide an additive (1, 1, query, key) mask, in which 0 means visible, into blocks."""
    blocks = []
    for start in range(0, attention_mask.shape[2], _QUERIES_PER_BLOCK):
        queries = slice(start, start + _QUERIES_PER_BLOCK)
        is_visible = attention_mask[0, 0, queries] == 0
        keys = is_visible.any(dim=0).nonzero()[:, 0]
        blocks.append(QueryBlock(queries, keys, attention_mask[:, :, queries, keys]))
    return blocks


def attend_in_blocks(
    attend: AttentionFunction,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    blocks: list[QueryBlock] | None,
) -> Tensor:
    """Call `attend` on each block and join the outputs. With no blocks, call it once on everything.

    The query, key and value are (batch, head, position, head_dim). The result is (batch, position,
    head, head_dim).
    """
    if blocks is None:
        return attend(query, key, value, attention_mask)
    outputs = []
    for block in blocks:
        block_query = query[:, :, block.queries]
        block_key = key.index_select(2, block.keys)
        block_value = value.index_select(2, block.keys)
        outputs.append(attend(block_query, block_key, block_value, block.mask))
    return torch.cat(outputs, dim=1)


def install(module: Any) -> bool:
    """Let a transformers model's forward pass take `blocks`. Return whether it now does."""
    # "sdpa" is transformers' name for attention by `scaled_dot_product_attention`. A model is
    # "backend compatible" if it passes extra keyword arguments on to a registered function.
    if implementation_name(module) != "sdpa" or not module.is_backend_compatible():
        return False
    AttentionInterface.register(_IMPLEMENTATION_NAME, _attention_forward)
    # Each implementation also needs a function that builds its masks. This one uses SDPA's.
    AttentionMaskInterface.register(_IMPLEMENTATION_NAME, AttentionMaskInterface()["sdpa"])
    module.set_attn_implementation(_IMPLEMENTATION_NAME)
    return implementation_name(module) == _IMPLEMENTATION_NAME


def implementation_name(module: Any) -> str:
    """Return the attention implementation that a transformers model uses, such as "sdpa".

    transformers has no public way to read it, so this is the only use of the private attribute.
    """
    return str(module.config._attn_implementation)


def _attention_forward(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    blocks: list[QueryBlock] | None = None,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    """Run transformers' own SDPA function in blocks. Like it, this returns no attention weights."""

    def sdpa(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Any:
        output, _ = AttentionInterface()["sdpa"](layer, query, key, value, mask, **kwargs)
        return output

    return attend_in_blocks(sdpa, query, key, value, attention_mask, blocks), None
