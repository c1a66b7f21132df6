"""A copy of a Llama-style model that generates tokens in compiled code, on a CPU.

`CompiledDecoder.step` replaces the model's forward pass on one new token, and gives the same logits
sooner: each layer is one call of machine code, where torch runs dozens of small operations.

1. `CompiledModel` copies the weights, once, into the layout that `matmul.py` reads. The model must
   already have itiviz's own CPU layers: "fused" decoder layers, in which projections of the same
   input are joined (as `qkv_proj` and `gate_up_proj`), with linear layers that hold 16-bit weights.
2. The torch model still reads the prompt. `CompiledModel.decoder` takes over its key-value cache.
3. Each `step` embeds the tokens, runs the layers of `layers.py`, and applies the output head.

A "row" is one of the answers that are being generated together. Each has its own shift, the vector
that is added to the attention heads' outputs to steer it.
"""

from typing import Any

import numba
import torch
from torch import Tensor

from itiviz.models.causal.fast.compiled.layers import LayerWeights, decoder_layer, rms_norm
from itiviz.models.causal.fast.compiled.matmul import MAX_ROWS, PackedLinear, linear, pack_linear


class CompiledModel:
    """The copied weights, which all answers share. `size` is their bytes."""

    def __init__(self, module: Any) -> None:
        config = module.config
        self.base_model = module.base_model
        self.vocab_size = config.vocab_size
        # `rms_norm` computes scale · x / √(‖x‖² + floor²). That equals RMSNorm when the floor is
        # √(eps · hidden) and the scale is weight · √hidden.
        self.norm_floor = (config.rms_norm_eps * config.hidden_size) ** 0.5
        self.final_norm_scale = (self.base_model.norm.weight.data * config.hidden_size**0.5).numpy()
        self.layers = [_copy_layer(layer) for layer in self.base_model.layers]
        self.lm_head = _copy_linear(module.lm_head)

        self.size = self.lm_head.nbytes
        for layer in self.layers:
            projections = (layer.qkv_proj, layer.o_proj, layer.gate_up_proj, layer.down_proj)
            self.size += sum(projection.nbytes for projection in projections)
        self._warm_up()

    def decoder(self, cache: Any, shifts: Tensor, max_tokens: int) -> "CompiledDecoder | None":
        """Start generating from transformers' key-value cache. Return None for too many rows.

        `shifts` is (row, layer, head × head_dim).
        """
        if len(shifts) > MAX_ROWS:
            return None
        keys_and_values = []
        for layer in cache.layers:
            keys_and_values += [layer.keys, layer.values]
        # The list alternates keys and values, so its axis splits into (layer, key or value).
        prompt_cache = torch.stack(keys_and_values).unflatten(0, (-1, 2))
        return CompiledDecoder(self, prompt_cache, shifts, max_tokens)

    def _warm_up(self) -> None:
        """Take one step on no prompt, so that Numba compiles now and no answer waits for it."""
        layer = self.base_model.layers[0]
        num_layers = len(self.layers)
        # (layer, key or value, row, key head, position, head_dim), with one row and no positions.
        cache_shape = (num_layers, 2, 1, layer.num_key_value_heads, 0, layer.head_dim)
        empty_cache = torch.zeros(cache_shape, dtype=torch.float32)
        shifts_shape = (1, num_layers, layer.self_attn["o_proj"].in_features)
        no_shifts = torch.zeros(shifts_shape, dtype=torch.float32)
        CompiledDecoder(self, empty_cache, no_shifts, max_tokens=1).step(torch.tensor([0]))


def _copy_linear(half_weight_linear: Any) -> PackedLinear:
    weight, bias = half_weight_linear.weight_and_bias()
    return pack_linear(weight, bias)


def _copy_layer(fused_layer: Any) -> LayerWeights:
    return LayerWeights(
        attention_norm_scale=fused_layer.attention_norm_scale.numpy(),
        qkv_proj=_copy_linear(fused_layer.qkv_proj),
        o_proj=_copy_linear(fused_layer.self_attn["o_proj"]),
        mlp_norm_scale=fused_layer.mlp_norm_scale.numpy(),
        gate_up_proj=_copy_linear(fused_layer.gate_up_proj),
        down_proj=_copy_linear(fused_layer.down_proj),
    )


class CompiledDecoder:
    """The state of one call's answers. It shares nothing that changes, so it needs no lock.

    Args:
        model: The weights.
        prompt_cache: (layer, key or value, row, key head, position, head_dim).
        shifts: (row, layer, head × head_dim).
        max_tokens: How often `step` may be called. The cache gets room for that many tokens.
    """

    def __init__(
        self, model: CompiledModel, prompt_cache: Tensor, shifts: Tensor, max_tokens: int
    ) -> None:
        self._model = model
        self._position = prompt_cache.shape[4]  # The number of tokens so far.
        self._kv_caches = torch.nn.functional.pad(prompt_cache, (0, 0, 0, max_tokens)).numpy()
        self._shifts_by_layer = shifts.transpose(0, 1).contiguous().numpy()

        # Compute the rotary position embedding of every position now. With fused layers,
        # `rotary_emb` returns it as complex numbers. It takes only the dtype and device from its
        # first argument, so any tensor will do.
        position_ids = torch.arange(self._position + max_tokens)[None]
        rotations = model.base_model.rotary_emb(shifts, position_ids)
        self._rotations = rotations[0, :, 0].contiguous().numpy()  # (position, head_dim / 2)

    def step(self, token_ids: Tensor) -> Tensor:
        """Feed one token to each row, and return the next token's logits as (row, vocabulary)."""
        model = self._model
        position = self._position
        rotations = self._rotations[position]
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
        hidden_states = model.base_model.embed_tokens.weight.data[token_ids].numpy()
        layers = zip(model.layers, self._kv_caches, self._shifts_by_layer, strict=True)
        for weights, kv_cache, shifts in layers:
            decoder_layer(
                weights,
                hidden_states,
                model.norm_floor,
                rotations,
                kv_cache,
                self._position,
                shifts,
            )
        self._position += 1
        normed = rms_norm(hidden_states, model.final_norm_scale, model.norm_floor)
        padded_logits = linear(model.lm_head, normed)
        # `linear` pads its outputs to a multiple of 32, so the extra columns are cut off.
        return torch.from_numpy(padded_logits)[:, : model.vocab_size]
