"""One new token's pass through one Llama-style decoder layer, compiled by Numba.

While generating, `decoder_layer` replaces the torch version of the layer, `FusedLayer.forward`. For
a single new token, torch spends more time starting its small operations than computing them. Here
they are plain loops in machine code. The steps are those of any such layer:

1. Apply RMSNorm, and project to queries, keys and values.
2. Rotate the queries and keys by their position, and add the key and value to the cache.
3. Attend over the cache. Add to each head's output its "shift", a vector that the caller gives in
   order to change what the model writes.
4. Apply the output projection, and add the result to the hidden states.
5. Apply RMSNorm and the gated MLP, and add the result to the hidden states.

A "row" is one of the new tokens that are fed together. The key-value cache has a numbered "slot"
for every token so far, and each row lists the slots of its own text. So rows share their prompt's
keys and values without a copy. All arrays of numbers are float32.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from itiviz.core.arrays import Floats, Integers
from itiviz.models.causal.fast.compiled.matmul import PackedLinear, linear

# These flags let the compiler reorder sums, and so use vector instructions for them.
_compile = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


class LayerWeights(NamedTuple):
    """The weights of a `FusedLayer`, under the same names, in a form that Numba can read.

    `qkv_proj` is the query, key and value projections joined into one, and `gate_up_proj` is the
    MLP's first two. `linear(projection, x)` applies one. For the scales, see `rms_norm`.
    """

    attention_norm_scale: Floats
    qkv_proj: PackedLinear
    o_proj: PackedLinear
    mlp_norm_scale: Floats
    gate_up_proj: PackedLinear
    down_proj: PackedLinear


class Rows(NamedTuple):
    """Where each new token stands in its text.

    Attributes:
        positions: (row,). The number of tokens before it.
        slots: (row, position). The cache slot of each token of its text, up to and with itself.
        rotations: (row, head_dim / 2). The rotary embedding of its position, as complex numbers.
    """

    positions: Integers
    slots: Integers
    rotations: Any


@_compile
def decoder_layer(
    weights: LayerWeights,
    hidden_states: Floats,
    norm_floor: float,
    rows: Rows,
    kv_cache: Floats,
    shifts: Floats,
) -> None:
    """Run the layer on each row's new token. Update `hidden_states` and `kv_cache` in place.

    Args:
        weights: The layer's weights.
        hidden_states: (row, hidden).
        norm_floor: √(eps · hidden), which is how `rms_norm` takes RMSNorm's epsilon.
        rows: Where the new tokens stand. One may follow another of the same call.
        kv_cache: (key or value, key head, slot, head_dim).
        shifts: (row, head × head_dim), which is added to the heads' outputs.
    """
    _, num_key_heads, _, head_dim = kv_cache.shape
    query_width = shifts.shape[1]

    # Each row holds the query heads, then the key heads, then the value heads.
    normed = rms_norm(hidden_states, weights.attention_norm_scale, norm_floor)
    qkv = linear(weights.qkv_proj, normed)

    for row in range(len(qkv)):
        # The weights are ordered so that coordinates which rotate together are neighbours. Each
        # pair is viewed as one complex number, which a multiplication rotates.
        queries_and_keys = qkv[row, : query_width + num_key_heads * head_dim].view(np.complex64)
        rotations = rows.rotations[row]
        for start in range(0, len(queries_and_keys), len(rotations)):
            for i in range(len(rotations)):
                queries_and_keys[start + i] *= rotations[i]
        # Copy the key heads, and then the value heads, into the cache.
        slot = rows.slots[row, rows.positions[row]]
        for head in range(2 * num_key_heads):
            cached = kv_cache[head // num_key_heads, head % num_key_heads, slot]
            for i in range(head_dim):
                cached[i] = qkv[row, query_width + head * head_dim + i]

    head_outputs = shifts.copy()  # Start from the shifts, and add the attention to them.
    _add_attention(qkv, kv_cache, rows.slots, rows.positions, head_outputs)
    hidden_states += linear(weights.o_proj, head_outputs)

    normed = rms_norm(hidden_states, weights.mlp_norm_scale, norm_floor)
    gate_up = linear(weights.gate_up_proj, normed)
    hidden_states += linear(weights.down_proj, _swiglu(gate_up))


@_compile
def rms_norm(x: Floats, scale: Floats, floor: float) -> Floats:
    """Return scale · x / √(‖x‖² + floor²) for each row of x, which is (row, hidden).

    That is RMSNorm, for scale = weight · √hidden and floor = √(eps · hidden).
    """
    output = np.empty_like(x)
    for row in range(len(x)):
        inverse_norm = np.float32(1 / np.sqrt(_dot(x[row], x[row]) + floor**2))
        for i in range(len(scale)):
            output[row, i] = x[row, i] * scale[i] * inverse_norm
    return output


@njit(cache=True, nogil=True, parallel=True)
def _add_attention(
    qkv: Floats, kv_cache: Floats, slots: Integers, positions: Integers, head_outputs: Floats
) -> None:
    """Add every head's attention over its row's text to `head_outputs`.

    That is (row, head × head_dim). The rows and heads are divided among the threads.
    """
    _, num_key_heads, _, head_dim = kv_cache.shape
    num_rows = len(qkv)
    num_heads = head_outputs.shape[1] // head_dim
    for task in prange(num_heads * num_rows):
        head = task // num_rows
        row = task % num_rows
        key_head = head * num_key_heads // num_heads  # Several query heads share one key head.
        start = head * head_dim
        _add_one_head(
            qkv[row, start : start + head_dim],
            kv_cache[0, key_head],
            kv_cache[1, key_head],
            slots[row, : positions[row] + 1],
            head_outputs[row, start : start + head_dim],
        )


@_compile
def _add_one_head(
    query: Floats, keys: Floats, values: Floats, slots: Integers, output: Floats
) -> None:
    """Add softmax(keys · query / √head_dim) · values to `output`, over the given slots.

    `keys` and `values` are (slot, head_dim). `query` and `output` are (head_dim,).
    """
    scale = 1 / np.sqrt(len(query))
    scores = np.empty(len(slots), np.float32)
    for position in range(len(slots)):
        scores[position] = _dot(query, keys[slots[position]]) * scale
    max_score = scores.max()  # Subtracting it keeps `exp` from overflowing.
    for position in range(len(slots)):
        scores[position] = np.exp(scores[position] - max_score)
    total = scores.sum()
    for position in range(len(slots)):
        attention_weight = scores[position] / total
        value = values[slots[position]]
        for i in range(len(output)):
            output[i] += attention_weight * value[i]


@njit(cache=True, nogil=True, parallel=True)
def _swiglu(gate_up: Floats) -> Floats:
    """Return silu(gate) · up, where each row of `gate_up` holds the gate and then `up`."""
    width = gate_up.shape[1] // 2
    output = np.empty((len(gate_up), width), np.float32)
    for row in prange(len(output)):
        for i in range(width):
            gate = gate_up[row, i]
            up = gate_up[row, width + i]
            output[row, i] = gate * up / (np.float32(1) + np.exp(-gate))
    return output


@_compile
def _dot(a: Floats, b: Floats) -> float:
    total: Any = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)
