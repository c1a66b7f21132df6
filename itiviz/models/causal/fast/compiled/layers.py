"""One token's way through a fused layer, compiled."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from itiviz.core.arrays import Floats
from itiviz.models.causal.fast.compiled.panels import Matrix, product

# Sums may be reordered, which lets them use vectors.
_compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


class Layer(NamedTuple):
    """As a `FusedLayer` has them."""

    attention_scale: Floats
    qkv: Matrix
    output: Matrix
    mlp_scale: Floats
    gate_up: Matrix
    down: Matrix


@_compiled
def normed(x: Floats, scale: Floats, floor: float) -> Floats:
    y = np.empty_like(x)
    for row in range(len(x)):
        norm = np.float32(1 / np.sqrt(_dot(x[row], x[row]) + floor**2))
        for i in range(len(scale)):
            y[row, i] = x[row, i] * scale[i] * norm
    return y


@_compiled
def through(
    layer: Layer, x: Floats, floor: float, turn: Any, kept: Floats, position: int, shifts: Floats
) -> None:
    """Changes x, which is (row, hidden), and writes this position's keys and values.

    `kept` is (key or value, row, key head, position, head_dim), and `turn` the rotary embedding.
    """
    qkv = product(layer.qkv, normed(x, layer.attention_scale, floor))
    heads, width = shifts.copy(), shifts.shape[1]
    _, rows, key_heads, _, size = kept.shape
    for row in range(rows):
        pairs = qkv[row, : width + key_heads * size].view(np.complex64)
        for i in range(len(pairs)):
            pairs[i] *= turn[i % len(turn)]
        for n in range(2 * key_heads):
            place = kept[n // key_heads, row, n % key_heads, position]
            for i in range(size):
                place[i] = qkv[row, width + n * size + i]
    _attend(qkv, kept, position + 1, heads)
    x += product(layer.output, heads)
    gate_up = product(layer.gate_up, normed(x, layer.mlp_scale, floor))
    x += product(layer.down, _gated(gate_up))


@njit(cache=True, nogil=True, parallel=True)
def _attend(queries: Floats, kept: Floats, length: int, heads: Floats) -> None:
    _, rows, key_heads, _, size = kept.shape
    count = heads.shape[1] // size
    for task in prange(rows * count):
        row, head = task // count, task % count
        start, shared = head * size, head * key_heads // count
        _add_head(
            queries[row, start : start + size],
            kept[0, row, shared, :length],
            kept[1, row, shared, :length],
            heads[row, start : start + size],
        )


@_compiled
def _add_head(query: Floats, keys: Floats, values: Floats, head: Floats) -> None:
    weights = np.empty(len(keys), np.float32)
    for n in range(len(keys)):
        weights[n] = _dot(query, keys[n]) / np.sqrt(len(query))
    top = weights.max()
    for n in range(len(keys)):
        weights[n] = np.exp(weights[n] - top)
    total = weights.sum()
    for n in range(len(keys)):
        weight = weights[n] / total
        for i in range(len(head)):
            head[i] += weight * values[n, i]


@_compiled
def _gated(gate_up: Floats) -> Floats:
    width = gate_up.shape[1] // 2
    y = np.empty((len(gate_up), width), np.float32)
    for row in range(len(y)):
        for i in range(width):
            gate = gate_up[row, i]
            y[row, i] = gate * gate_up[row, width + i] / (np.float32(1) + np.exp(-gate))
    return y


@_compiled
def _dot(a: Floats, b: Floats) -> float:
    total: Any = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)
