"""The decoder layer of Llama, Mistral and Qwen2, rewritten in fewer operations for a CPU.

`FusedLayer` replaces transformers' `LlamaDecoderLayer` and its two relatives, and computes the same
function. Between its matrix products, transformers' layer runs some sixty small operations. While
generating they take as long as the products, and on a long input each is a pass over memory.
Four changes remove most of them:

1. Projections that read the same input become one matrix: `q_proj`, `k_proj` and `v_proj` become
   `qkv_proj`, and `gate_proj` and `up_proj` become `gate_up_proj`.
2. The rotary position embedding becomes one complex multiplication. It rotates a head's
   coordinates i and i + head_dim / 2 as a pair, so the rows of `q_proj` and `k_proj` are reordered
   to make each pair neighbours. A query's dot product with a key is the same in either order.
3. RMSNorm's constants are folded into its weight.
4. Sums and products are done in place. The layer therefore carries no gradients.

`install` swaps the layers of a loaded model, after a trial on one of them.
"""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu

from itiviz.models.causal.fast import attention, half_weights, stacked_attention
from itiviz.models.lora import LoraWeights

_SUPPORTED_LAYERS = {"LlamaDecoderLayer", "MistralDecoderLayer", "Qwen2DecoderLayer"}
_ORIGINAL_PROJECTIONS = {
    "qkv_proj": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "gate_up_proj": ("mlp.gate_proj", "mlp.up_proj"),
    "down_proj": ("mlp.down_proj",),
}


class FusedLayer(nn.Module):
    """One decoder layer, which takes over the weights of transformers' `layer`.

    `self_attn.o_proj` keeps its name, because other code finds it by that name. Hooks on its input
    read and change the attention heads' outputs.
    """

    def __init__(self, layer: Any, config: Any) -> None:
        """Join and reorder the weights. `layer` is changed in place, and is of no use after."""
        super().__init__()
        self_attn = layer.self_attn
        self.layer_idx = self_attn.layer_idx
        self.head_dim = self_attn.head_dim
        self.num_key_value_heads = config.num_key_value_heads
        self._qkv_head_counts = [
            config.num_attention_heads,
            config.num_key_value_heads,
            config.num_key_value_heads,
        ]

        # The `floor` and the two values of `scale` in the formula of `_rms_norm`.
        squared_floor = config.rms_norm_eps * config.hidden_size
        self._norm_floor = torch.tensor(squared_floor, dtype=torch.float32).sqrt()
        root = config.hidden_size**0.5
        self.attention_norm_scale = layer.input_layernorm.weight.data.float() * root
        self.mlp_norm_scale = layer.post_attention_layernorm.weight.data.float() * root

        _reorder_for_rotation(self_attn.q_proj, self.head_dim)
        _reorder_for_rotation(self_attn.k_proj, self.head_dim)
        self.qkv_proj = _concatenate([self_attn.q_proj, self_attn.k_proj, self_attn.v_proj])
        self.self_attn = nn.ModuleDict({"o_proj": self_attn.o_proj})
        self.gate_up_proj = _concatenate([layer.mlp.gate_proj, layer.mlp.up_proj])
        self.down_proj = layer.mlp.down_proj

    def forward(
        self,
        hidden_states: Tensor,
        *,
        position_embeddings: Tensor,
        attention_mask: Tensor | None,
        cache: Any = None,
        past_key_values: Any = None,  # The cache's name early in transformers 5.
        blocks: list[attention.QueryBlock] | stacked_attention.StackedBlocks | None = None,
        **_: object,
    ) -> Tensor:
        """Map `hidden_states`, which is (batch, position, hidden), to the next layer's input.

        `position_embeddings` holds the complex rotations that `_complex_rotations` makes.
        `blocks` is given when many texts share one sequence. It lists the keys that each block of
        queries can see, so that attention can skip the rest.
        """
        # (batch, position, head, head_dim), with the query heads, then key heads, then value heads.
        qkv = self.qkv_proj(self._rms_norm(hidden_states, self.attention_norm_scale))
        qkv = qkv.unflatten(2, (-1, self.head_dim))

        # Rotate the queries and keys in place. The slice leaves out the value heads.
        coordinate_pairs = qkv[:, :, : -self.num_key_value_heads].unflatten(3, (-1, 2))
        torch.view_as_complex(coordinate_pairs).mul_(position_embeddings)

        # Each is (batch, head, position, head_dim).
        query, key, value = qkv.transpose(1, 2).split(self._qkv_head_counts, dim=1)
        if cache is None:
            cache = past_key_values
        if cache is not None:
            key, value = cache.update(key.contiguous(), value.contiguous(), self.layer_idx)
        if isinstance(blocks, stacked_attention.StackedBlocks):
            heads = stacked_attention.attend(query, key, value, blocks)
        else:
            heads = attention.attend_in_blocks(_attend, query, key, value, attention_mask, blocks)
        hidden_states = self.self_attn["o_proj"](heads.flatten(2)).add_(hidden_states)
        half_weights.refuse_gradients(hidden_states)  # It raises if a gradient is wanted.

        gate_up = self.gate_up_proj(self._rms_norm(hidden_states, self.mlp_norm_scale))
        gate, up = gate_up.chunk(2, dim=2)
        output: Tensor = self.down_proj(silu(gate).mul_(up)).add_(hidden_states)
        return output

    def _rms_norm(self, x: Tensor, scale: Tensor) -> Tensor:
        """Compute RMSNorm, weight · x / √(mean(x²) + eps), as scale · x / √(‖x‖² + floor²).

        The two are equal for scale = weight · √hidden and floor = √(eps · hidden).
        """
        norm = torch.linalg.vector_norm(x, dim=2, keepdim=True)
        return (x * scale).div_(norm.hypot(self._norm_floor))


def _attend(query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None) -> Tensor:
    """Attend from (batch, head, position, head_dim) inputs to (batch, position, head, head_dim)."""
    if query.shape[2] == 1:
        # With one new token, the query heads that share a key head can pose as that head's
        # positions. The keys and values then need no copy for each query head.
        grouped_query = query.view(len(query), key.shape[1], -1, query.shape[3])
        output = scaled_dot_product_attention(grouped_query, key, value, attention_mask)
        return output.flatten(1, 2)[:, None]
    is_causal = attention_mask is None  # transformers leaves out a mask that is merely causal.
    output = scaled_dot_product_attention(
        query, key, value, attention_mask, is_causal=is_causal, enable_gqa=True
    )
    return output.transpose(1, 2)


def install(module: Any, finish: Callable[[nn.Module], None] = lambda _layer: None) -> None:
    """Replace the decoder layers in place, unless that would change what the model computes.

    The linear layers keep their type, but the model can then be run only in float32. `finish`
    is given each new layer at once. If it replaces the joined weights, the next layer can reuse
    their memory.
    """
    if not (is_supported(module) and _passes_trial(module)):
        return
    decoder = module.base_model
    for layer_idx, layer in enumerate(decoder.layers):
        decoder.layers[layer_idx] = FusedLayer(layer, module.config)
        finish(decoder.layers[layer_idx])
    decoder.rotary_emb.register_forward_hook(_complex_rotations)


def _passes_trial(module: Any) -> bool:
    """Return whether a copy of the first layer gives the same output once it is fused.

    A new release of transformers could change the layer, or the way in which it is called.
    """
    decoder = module.base_model
    all_layers = decoder.layers
    try:
        decoder.layers = nn.ModuleList([copy.deepcopy(all_layers[0]).float()])
        expected = _output_on_sample(decoder)
        decoder.layers[0] = FusedLayer(decoder.layers[0], module.config)
        with decoder.rotary_emb.register_forward_hook(_complex_rotations):
            error = (_output_on_sample(decoder) - expected).norm()
    finally:
        decoder.layers = all_layers
    return bool(error <= 1e-3 * expected.norm())


def is_fused(module: nn.Module) -> bool:
    return any(isinstance(child, FusedLayer) for child in module.modules())


def is_supported(module: Any) -> bool:
    """Return whether the model is of an architecture that can be fused. It needs no weights."""
    layers = getattr(module.base_model, "layers", None)
    if layers is None:
        return False
    return (
        all(type(layer).__name__ in _SUPPORTED_LAYERS for layer in layers)
        and module.config.hidden_act == "silu"
        and attention.implementation_name(module) == "sdpa"
    )


@torch.no_grad()
def _output_on_sample(decoder: Any) -> Tensor:
    """Return the last hidden states for four arbitrary tokens."""
    embeddings = decoder.embed_tokens(torch.arange(5, 9)[None]).float()
    hidden_states: Tensor = decoder(inputs_embeds=embeddings, use_cache=False).last_hidden_state
    return hidden_states


def _complex_rotations(_module: nn.Module, _inputs: Any, output: tuple[Tensor, Tensor]) -> Tensor:
    """Turn the output of `rotary_emb` into cos + i·sin, as (batch, position, 1, head_dim / 2).

    This is a forward hook. transformers' cos and sin both repeat their first half.
    """
    cos, sin = output
    first_half, _ = torch.complex(cos, sin).chunk(2, dim=2)
    return first_half[:, :, None]


def _rotation_order(out_features: int, head_dim: int) -> Tensor:
    """Return the order of rows that puts each head's coordinate i beside i + head_dim / 2.

    For one head of 6 coordinates, it is 0, 3, 1, 4, 2, 5.
    """
    halves = torch.arange(out_features).view(-1, 2, head_dim // 2)
    return halves.mT.flatten()


def _reorder_for_rotation(projection: nn.Linear, head_dim: int) -> None:
    """Put the rows of the weight and bias in `_rotation_order`, in place."""
    order = _rotation_order(projection.out_features, head_dim)
    for parameter in projection.parameters():
        parameter.data = parameter.data[order]


def _concatenate(linears: list[nn.Linear]) -> nn.Linear:
    """Return one linear layer whose output is the outputs of `linears`, end to end."""
    has_bias = linears[0].bias is not None
    out_features = sum(linear.out_features for linear in linears)
    fused = nn.Linear(linears[0].in_features, out_features, bias=has_bias, device="meta")
    fused.weight = nn.Parameter(torch.cat([linear.weight.data for linear in linears]))
    if has_bias:
        fused.bias = nn.Parameter(torch.cat([linear.bias.data for linear in linears]))
    return fused


def fuse_lora(module: nn.Module, updates: dict[str, LoraWeights]) -> dict[str, LoraWeights]:
    """Convert LoRA updates, by the name of transformers' projections, to fit the fused layers.

    A decoder layer must have updates to all its projections, or to none. The updates for a model
    with no fused layers come back as they are.
    """
    updates = dict(updates)
    for layer_name, layer in module.named_modules():
        if not isinstance(layer, FusedLayer) or f"{layer_name}.mlp.down_proj" not in updates:
            continue
        for rotated_name in (f"{layer_name}.self_attn.q_proj", f"{layer_name}.self_attn.k_proj"):
            a, b = updates[rotated_name]
            updates[rotated_name] = LoraWeights(a, b[_rotation_order(len(b), layer.head_dim)])
        for fused_name, original_names in _ORIGINAL_PROJECTIONS.items():
            parts = [updates.pop(f"{layer_name}.{name}") for name in original_names]
            # With the a's stacked and the b's on a diagonal, each part's update reaches only its
            # own share of the joined layer's outputs.
            a = torch.cat([part.a for part in parts])
            b = torch.block_diag(*[part.b for part in parts])
            updates[f"{layer_name}.{fused_name}"] = LoraWeights(a, b)
    return updates
