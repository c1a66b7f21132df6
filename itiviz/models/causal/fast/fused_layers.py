"""The decoder layer of Llama, Mistral and Qwen2 in fewer operations, for a CPU.

Between its matrix products, transformers' layer runs some sixty small operations. They take as
long as the products while decoding, and each is a pass over memory while reading.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu

from itiviz.models.causal.fast import attention, half_weights

_LAYERS = ("LlamaDecoderLayer", "MistralDecoderLayer", "Qwen2DecoderLayer")
_PARTS = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}
Factors = dict[str, tuple[Tensor, Tensor]]


class FusedLayer(nn.Module):
    """Projections of one input are joined. `self_attn.o_proj` stays, as heads are read there."""

    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        attending, mlp = layer.self_attn, layer.mlp
        self._number, self.head_dim = attending.layer_idx, attending.head_dim
        self._heads, self.key_heads = config.num_attention_heads, config.num_key_value_heads
        floor = config.rms_norm_eps * config.hidden_size
        self._floor = torch.tensor(floor, dtype=torch.float32).sqrt()
        self.attention_scale = layer.input_layernorm.weight.data * config.hidden_size**0.5
        self.mlp_scale = layer.post_attention_layernorm.weight.data * config.hidden_size**0.5
        turned = (_paired(each, self.head_dim) for each in (attending.q_proj, attending.k_proj))
        self.qkv = _joined(*turned, attending.v_proj)
        self.self_attn = nn.ModuleDict({"o_proj": attending.o_proj})
        self.gate_up, self.down = _joined(mlp.gate_proj, mlp.up_proj), mlp.down_proj

    def forward(
        self,
        x: Tensor,
        *,
        position_embeddings: Tensor,
        attention_mask: Tensor | None,
        cache: Any = None,
        past_key_values: Any = None,  # The cache's name early in transformers 5.
        blocks: list[attention.Block] | None = None,
        **_: object,
    ) -> Tensor:
        """x is (batch, position, hidden)."""
        qkv = self.qkv(self._normed(x, self.attention_scale)).unflatten(2, (-1, self.head_dim))
        turned = qkv[:, :, : -self.key_heads].unflatten(3, (-1, 2))
        torch.view_as_complex(turned).mul_(position_embeddings)
        query, key, value = qkv.transpose(1, 2).split([self._heads, *[self.key_heads] * 2], dim=1)
        if (cache := past_key_values if cache is None else cache) is not None:
            key, value = cache.update(key.contiguous(), value.contiguous(), self._number)
        heads = attention.in_blocks(_attend, query, key, value, attention_mask, blocks)
        x = self.self_attn["o_proj"](heads.flatten(2)).add_(x)
        half_weights.refuse_gradients(x)
        gate, up = self.gate_up(self._normed(x, self.mlp_scale)).chunk(2, dim=2)
        output: Tensor = self.down(silu(gate).mul_(up)).add_(x)
        return output

    def _normed(self, x: Tensor, scale: Tensor) -> Tensor:
        """RMSNorm, with √hidden moved into the scale and the floor."""
        return (x * scale).div_(torch.linalg.vector_norm(x, dim=2, keepdim=True).hypot(self._floor))


def install(module: Any) -> bool:
    """Replace the layers of a float32 model in place, if they are of a known kind.

    False if that changed what it computes, as a new transformers could cause. Then load it again.
    """
    body, config = module.base_model, module.config
    kinds = {type(layer).__name__ for layer in getattr(body, "layers", [None])}
    if kinds - {*_LAYERS} or (config.hidden_act, config._attn_implementation) != ("silu", "sdpa"):
        return True
    before = _sample(body)
    for number, layer in enumerate(body.layers):
        body.layers[number] = FusedLayer(layer, config)
    body.rotary_emb.register_forward_hook(lambda _, __, cos_sin: _rotations(*cos_sin))
    return bool((_sample(body) - before).norm() <= 1e-3 * before.norm())


def is_fused(module: nn.Module) -> bool:
    return any(isinstance(each, FusedLayer) for each in module.modules())


@torch.no_grad()
def _sample(body: Any) -> Tensor:
    hidden: Tensor = body(input_ids=torch.arange(5, 9)[None], use_cache=False).last_hidden_state
    return hidden


def low_rank(module: nn.Module, factors: Factors) -> Factors:
    """Updates to the original layers, as (down, up) by name, moved to those that replaced them.

    A layer has updates to all its projections, or to none.
    """
    moved = dict(factors)
    for name, layer in module.named_modules():
        if isinstance(layer, FusedLayer) and f"{name}.mlp.down_proj" in moved:
            for part in _PARTS["qkv"][:2]:
                down, up = moved[f"{name}.{part}"]
                moved[f"{name}.{part}"] = down, up[_pairing(len(up), layer.head_dim)]
            for joined, parts in _PARTS.items():
                downs, ups = zip(*(moved.pop(f"{name}.{part}") for part in parts), strict=True)
                moved[f"{name}.{joined}"] = torch.cat(downs), torch.block_diag(*ups)
    return moved


def _rotations(cos: Tensor, sin: Tensor) -> Tensor:
    """(batch, position, 1, head_dim / 2), complex. Both inputs repeat their first half."""
    return torch.complex(cos, sin).chunk(2, dim=2)[0][:, :, None]


def _pairing(rows: int, head_dim: int) -> Tensor:
    """Rotary embeddings turn a head's coordinate i with i + head_dim / 2. As neighbours the two
    are one complex number, and a query's product with a key is the same in either order.
    """
    return torch.arange(rows).view(-1, 2, head_dim // 2).mT.flatten()


def _paired(projection: nn.Linear, head_dim: int) -> nn.Linear:
    order = _pairing(projection.out_features, head_dim)
    for parameter in projection.parameters():
        parameter.data = parameter.data[order]
    return projection


def _joined(*parts: nn.Linear) -> nn.Linear:
    joined = nn.Linear(
        parts[0].in_features,
        sum(part.out_features for part in parts),
        bias=parts[0].bias is not None,
        device="meta",
    )
    for name, _ in list(joined.named_parameters()):
        setattr(joined, name, nn.Parameter(torch.cat([getattr(p, name).data for p in parts])))
    return joined


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """transformers leaves out a mask that is merely causal."""
    if query.shape[2] == 1:  # Then the heads that share keys can be the queries of one head.
        grouped = query.view(len(query), key.shape[1], -1, query.shape[3])
        return scaled_dot_product_attention(grouped, key, value, mask).flatten(1, 2)[:, None]
    causal = mask is None
    return scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, enable_gqa=True
    ).transpose(1, 2)
