"""Attention in blocks, with all the blocks in one bfloat16 product.

It replaces `attention.attend_in_blocks` in the fused layers of a model in mixed precision. There
the linear layers are so quick that a call for each block would take a fifth of the time.

1. `stack_blocks` divides the queries into blocks, and lists equally many keys for each: those that
   the block can see, and then hidden ones as padding. This serves every layer of a forward pass.
2. `attend` gathers those keys and values, and computes softmax(query · key / √head_dim + mask) ·
   value for all blocks at once. The softmax is in float32.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_BLOCK_SIZE = 32
_MAX_SCORES = 300_000  # For each head. A long text would need too much memory for its scores.


class StackedBlocks(NamedTuple):
    keys: Tensor  # (block, key). Positions in the sequence.
    mask: Tensor  # (block, query, key)


def stack_blocks(attention_mask: Tensor) -> StackedBlocks | None:
    """Divide an additive (1, 1, query, key) mask, or return None if the texts are too long."""
    hidden = torch.finfo(attention_mask.dtype).min
    missing_queries = -attention_mask.shape[2] % _BLOCK_SIZE
    mask = pad(attention_mask[0, 0], (0, 0, 0, missing_queries), value=hidden)
    mask = mask.unflatten(0, (-1, _BLOCK_SIZE))
    is_visible = mask.amax(dim=1) == 0  # (block, key)
    num_keys = int(is_visible.sum(dim=1).max())
    if len(mask) * _BLOCK_SIZE * num_keys > _MAX_SCORES:
        return None
    keys = is_visible.argsort(dim=1, descending=True, stable=True)[:, :num_keys]
    return StackedBlocks(keys, mask.take_along_dim(keys[:, None], dim=2))


def attend(query: Tensor, key: Tensor, value: Tensor, blocks: StackedBlocks) -> Tensor:
    """Attend from (1, head, position, head_dim) inputs to (1, position, head, head_dim)."""
    _, num_heads, length, head_dim = query.shape
    num_blocks = len(blocks.keys)

    def gather(x: Tensor) -> Tensor:
        """Return (key head, block, key, head_dim)."""
        chosen = x[0].bfloat16().index_select(1, blocks.keys.flatten())
        return chosen.view(len(chosen), num_blocks, -1, head_dim)

    # The query heads that share a key head form a group, and go through one product together.
    # `queries` is (key head, block, group, query, head_dim).
    queries = pad(query[0].bfloat16(), (0, 0, 0, -length % _BLOCK_SIZE))
    queries = queries.reshape(key.shape[1], -1, num_blocks, _BLOCK_SIZE, head_dim).transpose(1, 2)
    scores = (queries.flatten(2, 3) @ gather(key).mT).unflatten(2, (-1, _BLOCK_SIZE))
    weights = torch.add(blocks.mask[:, None], scores, alpha=head_dim**-0.5).softmax(dim=-1)
    output = (weights.bfloat16().flatten(2, 3) @ gather(value)).unflatten(2, (-1, _BLOCK_SIZE))
    by_position: Tensor = output.permute(1, 3, 0, 2, 4).reshape(1, -1, num_heads, head_dim)
    return by_position[:, :length].float()
