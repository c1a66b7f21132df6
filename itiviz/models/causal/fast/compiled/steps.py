"""A copy of a model in fused layers, which decodes a few rows to the same logits, sooner."""

from typing import Any

import numba
import torch
from torch import Tensor

from itiviz.models.causal.fast.compiled.layers import Layer, normed, through
from itiviz.models.causal.fast.compiled.panels import ROWS, in_panels, product


class CompiledModel:
    """Making one also compiles its step, so that no answer waits for that."""

    def __init__(self, module: Any) -> None:
        self.body, config = module.base_model, module.config
        self.vocabulary = config.vocab_size
        self.floor = (config.rms_norm_eps * config.hidden_size) ** 0.5
        self.layers = [_copied(layer) for layer in self.body.layers]
        self.scale = (self.body.norm.weight.data * config.hidden_size**0.5).numpy()
        self.head = in_panels(*module.lm_head.unpacked())
        self.size = sum(
            array.nbytes
            for each in ([self.head], *self.layers)
            for matrix in each
            if isinstance(matrix, tuple)
            for array in matrix
        )
        first = self.body.layers[0]
        depth, width = len(self.layers), first.self_attn["o_proj"].in_features
        nothing = torch.zeros(depth, 2, 1, first.key_heads, 0, first.head_dim, dtype=torch.float32)
        shifts = torch.zeros(1, depth, width, dtype=torch.float32)
        Steps(self, nothing, shifts, 1).step(torch.tensor([0]))

    def begin(self, cache: Any, shifts: Tensor, steps: int) -> "Steps | None":
        """Goes on from the model's own key-value cache. None for more rows than it can take."""
        if len(shifts) > ROWS:
            return None
        known = torch.stack([x for each in cache.layers for x in (each.keys, each.values)])
        return Steps(self, known.unflatten(0, (-1, 2)), shifts, steps)


def _copied(layer: Any) -> Layer:
    linears = layer.qkv, layer.self_attn["o_proj"], layer.gate_up, layer.down
    qkv, output, gate_up, down = (in_panels(*each.unpacked()) for each in linears)
    return Layer(layer.attention_scale.numpy(), qkv, output, layer.mlp_scale.numpy(), gate_up, down)


class Steps:
    """At most `steps` tokens of some answers. They share nothing that changes, so need no lock.

    `known` is (layer, key or value, row, key head, position, head_dim), and `shifts`
    (row, layer, head × head_dim).
    """

    def __init__(self, model: CompiledModel, known: Tensor, shifts: Tensor, steps: int) -> None:
        self._model, self._position = model, known.shape[4]
        self._kept = torch.nn.functional.pad(known, (0, 0, 0, steps)).numpy()
        self._shifts = shifts.transpose(0, 1).contiguous().numpy()
        positions = torch.arange(self._position + steps)[None]
        self._turns = model.body.rotary_emb(shifts, positions)[0, :, 0].contiguous().numpy()

    def step(self, ids: Tensor) -> Tensor:
        """From one token a row to (row, vocabulary) logits."""
        model, turn = self._model, self._turns[self._position]
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
        x = model.body.embed_tokens.weight.data[ids].numpy()
        for layer, kept, shifts in zip(model.layers, self._kept, self._shifts, strict=True):
            through(layer, x, model.floor, turn, kept, self._position, shifts)
        self._position += 1
        logits = product(model.head, normed(x, model.scale, model.floor))
        return torch.from_numpy(logits)[:, : model.vocabulary]
