"""Attention over a prefix tree that skips what the mask hides, which is nearly everything."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

_NAME, _PLAIN = "itiviz", "sdpa"
_QUERIES = 64


class Block(NamedTuple):
    """Consecutive queries, the keys that any of them sees, and the mask between the two."""

    queries: slice
    keys: Tensor
    mask: Tensor


def blocks(mask: Tensor) -> list[Block]:
    """Of an additive (1, 1, query, key) mask."""
    found = []
    for start in range(0, mask.shape[2], _QUERIES):
        queries = slice(start, start + _QUERIES)
        keys = (mask[0, 0, queries] == 0).any(dim=0).nonzero()[:, 0]
        found.append(Block(queries, keys, mask[:, :, queries, keys]))
    return found


def install(module: Any) -> bool:
    """Let the model's calls take `blocks`, if they can, and say so. Others run as before."""
    if module.config._attn_implementation != _PLAIN or not module.is_backend_compatible():
        return False
    AttentionInterface.register(_NAME, _attend)
    AttentionMaskInterface.register(_NAME, AttentionMaskInterface()[_PLAIN])
    module.config._attn_implementation = _NAME
    return True


def in_blocks(
    attend: Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    blocks: list[Block] | None,
) -> Tensor:
    """In: (batch, head, position, head_dim). Out: (batch, position, head, head_dim)."""
    if blocks is None:
        return attend(query, key, value, mask)
    parts = [
        attend(
            query[:, :, block.queries],
            key.index_select(2, block.keys),
            value.index_select(2, block.keys),
            block.mask,
        )
        for block in blocks
    ]
    return torch.cat(parts, dim=1)


def _attend(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    blocks: list[Block] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    def plain(*tensors: Tensor | None) -> Any:
        return AttentionInterface()[_PLAIN](layer, *tensors, **options)[0]

    return in_blocks(plain, query, key, value, mask, blocks), None
