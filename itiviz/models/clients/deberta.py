"""DeBERTa's attention, rewritten in fewer operations. It computes what transformers' layer does.

DeBERTa adds two terms to the score of query i for key j. Each is a dot product with an embedding of
the distance i − j: one with the query (*content to position*), and one with the key (*position to
content*). Three changes make this faster:

1. The distances' embeddings are projected once, and not in every call.
2. Each token is multiplied by the embeddings of consecutive distances. The wanted products then lie
   along diagonals, and are read as a view, where transformers copies them one by one.
3. The three terms are added up in place.

Only this module uses the attributes of DeBERTa's layers. The query and key projections cannot be
trained afterwards, since the distances' projections would not follow them.
"""

from typing import Any

import torch
from torch import Tensor, nn

from itiviz.models.clients.verifier import MAX_TOKENS


def speed_up_attention(module: Any) -> None:
    """Replace the attention of a DeBERTa-v3 in place. Other models are left alone."""
    config = module.config
    is_deberta_v3 = (
        config.model_type == "deberta-v2"
        and getattr(config, "share_att_key", False)
        and getattr(config, "relative_attention", False)
        and sorted(config.pos_att_type) == ["c2p", "p2c"]
    )
    if not is_deberta_v3:
        return
    encoder = module.base_model.encoder
    with torch.no_grad():
        embeddings = encoder.get_rel_embedding()
        # Far distances share an embedding. These are the rows for −511 to 511, in that order.
        buckets = encoder.get_rel_pos(torch.empty(1, MAX_TOKENS, 1))[0]  # (query, key)
        by_distance = torch.cat([buckets[0, 1:].flip(0), buckets[:, 0]])
        rows = (by_distance + len(embeddings) // 2).clamp(0, len(embeddings) - 1)
        for layer in encoder.layer:
            layer.attention.self = _Attention(layer.attention.self, embeddings, rows)


class _Attention(nn.Module):
    """It takes over the projections of transformers' `attention`, under the same names."""

    distance_keys: Tensor
    distance_queries: Tensor
    rows: Tensor

    def __init__(self, attention: Any, embeddings: Tensor, rows: Tensor) -> None:
        super().__init__()
        self.query_proj = attention.query_proj
        self.key_proj = attention.key_proj
        self.value_proj = attention.value_proj
        self._heads = attention.num_attention_heads
        self._scale = (3 * attention.attention_head_size) ** -0.5  # A score has three terms.
        self.register_buffer("distance_keys", self.key_proj(embeddings) * self._scale)
        self.register_buffer("distance_queries", self.query_proj(embeddings) * self._scale)
        self.register_buffer("rows", rows)

    def forward(
        self, hidden: Tensor, attention_mask: Tensor, *_args: object, **_kwargs: object
    ) -> tuple[Tensor, None]:
        """`hidden` is (batch, position, hidden), and the mask is (batch, 1, query, key)."""
        query = self._by_head(self.query_proj(hidden))
        key = self._by_head(self.key_proj(hidden))
        value = self._by_head(self.value_proj(hidden))

        length = hidden.shape[1]
        rows = self.rows[MAX_TOKENS - length : MAX_TOKENS + length - 1]
        distance_keys = self._by_head(self.distance_keys.index_select(0, rows.flip(0)))
        distance_queries = self._by_head(self.distance_queries.index_select(0, rows))

        scores = (query * self._scale) @ key.mT
        scores += _diagonals(query @ distance_keys.mT)
        scores += _diagonals(key @ distance_queries.mT).mT
        if len(hidden) > 1:  # A single text has no padding.
            is_padding = attention_mask[:, :, :1] == 0
            scores.masked_fill_(is_padding, torch.finfo(scores.dtype).min)
        heads = scores.softmax(dim=-1) @ value
        return heads.transpose(1, 2).flatten(2), None

    def _by_head(self, x: Tensor) -> Tensor:
        """Turn (…, position, hidden) into (…, head, position, head_dim)."""
        return torch.unflatten(x, -1, (self._heads, -1)).transpose(-2, -3).contiguous()


def _diagonals(products: Tensor) -> Tensor:
    """View (…, n, 2n − 1) as (…, n, n), where [i, j] is the old [i, n − 1 − i + j]."""
    length, width = products.shape[-2:]
    if length == 1:
        return products
    # With one column fewer to a row, each row starts one place further left than the one above.
    shifted = products.flatten(-2)[..., length - 1 : -1]
    return torch.unflatten(shifted, -1, (length, width - 1))[..., :length]
