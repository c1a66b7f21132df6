"""A copy of a Llama-style model that generates tokens in compiled code, on a CPU.

`CompiledDecoder.step` replaces the model's forward pass on one new token, and gives the same logits
sooner: each layer is one call of machine code, where torch runs dozens of small operations.

1. `CompiledModel` copies the weights, once, into the layout that `matmul.py` reads. The model must
   already have itiviz's own CPU layers: "fused" decoder layers, in which projections of the same
   input are joined (as `qkv_proj` and `gate_up_proj`), with linear layers that hold 16-bit weights.
2. The torch model still reads the prompt. `CompiledModel.decoder` takes over its key-value cache.
3. Each `step` embeds the tokens, runs the layers of `layers.py`, and applies the output head.

A "row" is one of the answers that are being generated together. Each has its own shift, the vector
that is added to the attention heads' outputs to steer it. Rows share the prompt's keys and values.
Rows with the same tokens also share the layers below the first shifted one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.models.causal.fast.compiled.layers import LayerWeights, Rows, decoder_layer, rms_norm
from itiviz.models.causal.fast.compiled.matmul import PackedLinear, linear, pack_linear
from itiviz.models.causal.fast.packing import TokenIds

# A pass over this many tokens takes little longer than one over a single token, as most of its time
# goes on reading the weights.
_TOKENS_IN_A_CHEAP_PASS = 6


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

    def decoder(
        self, cache: Any, shifts: Tensor, max_tokens: int, *, looks_ahead: bool = False
    ) -> "CompiledDecoder":
        """Start generating from transformers' key-value cache. See `CompiledDecoder`."""
        keys_and_values = []
        for layer in cache.layers:
            keys_and_values += [layer.keys, layer.values]
        # The list alternates keys and values, so its axis splits into (layer, key or value).
        prompt_cache = torch.stack(keys_and_values).unflatten(0, (-1, 2))
        return CompiledDecoder(self, prompt_cache, shifts, max_tokens, looks_ahead=looks_ahead)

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


class _Text(NamedTuple):
    """The tokens that follow the cached prompt, and the index of the shift that steers them."""

    shift: int
    tokens: TokenIds

    def then(self, token: int) -> "_Text":
        return _Text(self.shift, (*self.tokens, token))

    def without_last(self) -> "_Text":
        return _Text(self.shift, self.tokens[:-1])


class CompiledDecoder:
    """The state of one call's answers. It shares nothing that changes, so it needs no lock.

    Args:
        model: The weights.
        prompt_cache: (layer, key or value, row, key head, position, head_dim). It has a row for
            each shift, or a single one that all share.
        shifts: (row, layer, head × head_dim).
        max_tokens: How often `step` may be called.
        looks_ahead: Whether to guess how a text that repeats itself goes on, and feed those tokens
            early. A step that was guessed rightly then needs no pass. The logits are the same.
    """

    def __init__(
        self,
        model: CompiledModel,
        prompt_cache: Tensor,
        shifts: Tensor,
        max_tokens: int,
        *,
        looks_ahead: bool = False,
    ) -> None:
        """Lay the prompts out in one cache, and count the layers that all rows can share."""
        self._model = model
        self._max_tokens = max_tokens
        self._looks_ahead = looks_ahead
        self._shifts_by_layer = shifts.transpose(0, 1).contiguous().numpy()
        self._rows = [_Text(shift, ()) for shift in range(len(shifts))]
        self._logits: dict[_Text, Floats] = {}  # Of the texts that are fed but not yet asked for.

        # The cache is (layer, key or value, key head, slot, head_dim), with a slot for each token.
        # The prompts lie end to end in its first slots.
        _, _, num_prompts, _, prompt_length, _ = prompt_cache.shape
        self._kv_caches = prompt_cache.transpose(2, 3).flatten(3, 4).numpy()
        self._slots_used = num_prompts * prompt_length
        self._grow_cache(len(shifts) * max_tokens)
        self._slots: dict[_Text, list[int]] = {}  # Of every token of a text, with its prompt.
        for text in self._rows:
            start = text.shift * prompt_length if num_prompts > 1 else 0
            self._slots[text] = list(range(start, start + prompt_length))

        self._shared_layers = 0
        if num_prompts == 1:
            self._shared_layers = _count_unshifted_layers(self._shifts_by_layer)

        # Compute the rotary position embedding of every position now. With fused layers,
        # `rotary_emb` returns it as complex numbers. It takes only the dtype and device from its
        # first argument, so any tensor will do.
        position_ids = torch.arange(prompt_length + max_tokens)[None]
        rotations = model.base_model.rotary_emb(shifts, position_ids)
        self._rotations = rotations[0, :, 0].contiguous().numpy()  # (position, head_dim / 2)

    def select(self, rows: Sequence[int]) -> None:
        """Go on with these rows. One that is named twice becomes two."""
        self._rows = [self._rows[row] for row in rows]

    def step(self, token_ids: Tensor) -> Tensor:
        """Feed one token to each row, and return the next token's logits as (row, vocabulary)."""
        tokens = token_ids.tolist()
        self._rows = [text.then(token) for text, token in zip(self._rows, tokens, strict=True)]
        new_texts = [text for text in self._rows if text not in self._logits]
        if new_texts:
            new_texts += self._guesses_after(new_texts)
            self._logits.update(zip(new_texts, self._feed(new_texts), strict=True))
        logits = np.stack([self._logits[text] for text in self._rows])
        length = len(self._rows[0].tokens)
        for text in list(self._logits):
            if len(text.tokens) <= length:
                del self._logits[text]
        return torch.from_numpy(logits)

    def _guesses_after(self, texts: list[_Text]) -> list[_Text]:
        """Return longer texts that these may become, as many as fit in a cheap pass."""
        if not self._looks_ahead:
            return []
        guesses = []
        for text in texts:
            guess = text
            for _ in range(_TOKENS_IN_A_CHEAP_PASS // len(texts) - 1):
                token = _token_that_repeats(guess.tokens)
                if token is None or len(guess.tokens) == self._max_tokens:
                    break
                guess = guess.then(token)
                guesses.append(guess)
        return guesses

    def _feed(self, texts: list[_Text]) -> Floats:
        """Run the model on each text's last token. Return the logits as (text, vocabulary)."""
        model = self._model
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
        self._assign_slots(texts)
        hidden_states = self._run_shared_layers(texts)
        self._run_layers(range(self._shared_layers, len(model.layers)), texts, hidden_states)
        normed = rms_norm(hidden_states, model.final_norm_scale, model.norm_floor)
        # `linear` pads its outputs to a multiple of 32, so the extra columns are cut off.
        logits: Floats = linear(model.lm_head, normed)
        return logits[:, : model.vocab_size]

    def _run_shared_layers(self, texts: list[_Text]) -> Floats:
        """Run the unshifted layers once for all texts that have the same tokens."""
        first_with_tokens: dict[TokenIds, _Text] = {}
        for text in texts:
            first_with_tokens.setdefault(text.tokens, text)
        distinct = list(first_with_tokens.values())
        embeddings = self._model.base_model.embed_tokens.weight.data
        hidden_states = embeddings[[text.tokens[-1] for text in distinct]].numpy()
        self._run_layers(range(self._shared_layers), distinct, hidden_states)

        # Give every text the keys, values and hidden state of the one that was run for it.
        stand_ins = [first_with_tokens[text.tokens] for text in texts]
        own_slots = [self._slots[text][-1] for text in texts]
        filled_slots = [self._slots[text][-1] for text in stand_ins]
        shared_caches = self._kv_caches[: self._shared_layers]
        shared_caches[:, :, :, own_slots] = shared_caches[:, :, :, filled_slots]
        by_text: Floats = hidden_states[[distinct.index(text) for text in stand_ins]]
        return by_text

    def _run_layers(self, layers: range, texts: list[_Text], hidden_states: Floats) -> None:
        """Update the (text, hidden) states and the cache in place."""
        model = self._model
        positions = np.array([len(self._slots[text]) - 1 for text in texts])
        slots = np.zeros((len(texts), positions.max() + 1), dtype=np.int64)
        for row, text in enumerate(texts):
            slots[row, : positions[row] + 1] = self._slots[text]
        rows = Rows(positions, slots, self._rotations[positions])
        shift_indices = np.array([text.shift for text in texts])
        for layer in layers:
            decoder_layer(
                model.layers[layer],
                hidden_states,
                model.norm_floor,
                rows,
                self._kv_caches[layer],
                self._shifts_by_layer[layer][shift_indices],
            )

    def _assign_slots(self, texts: list[_Text]) -> None:
        """Give each text's last token a place in the cache."""
        if self._slots_used + len(texts) > self._kv_caches.shape[3]:
            self._grow_cache(self._slots_used + len(texts))
        for text in texts:
            self._slots[text] = [*self._slots[text.without_last()], self._slots_used]
            self._slots_used += 1

    def _grow_cache(self, free_slots: int) -> None:
        used = self._slots_used
        layers, keys_and_values, key_heads, _, head_dim = self._kv_caches.shape
        shape = (layers, keys_and_values, key_heads, used + free_slots, head_dim)
        larger = np.empty(shape, dtype=np.float32)
        larger[:, :, :, :used] = self._kv_caches[:, :, :, :used]
        self._kv_caches = larger


def _count_unshifted_layers(shifts_by_layer: Floats) -> int:
    """Count the layers below the first that any row shifts."""
    for layer, shifts in enumerate(shifts_by_layer):
        if shifts.any():
            return layer
    return len(shifts_by_layer)


def _token_that_repeats(tokens: TokenIds) -> int | None:
    """Return what followed the last two tokens when they came before, if they did."""
    for end in range(len(tokens) - 1, 1, -1):
        if tokens[end - 2 : end] == tokens[-2:]:
            return tokens[end]
    return None
