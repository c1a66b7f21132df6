"""A natural-language inference model: does a premise support a statement, or contradict it?

The premise is a passage of evidence. The answer is a `Stance`, which holds both probabilities.
"""

import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.models.causal.fast import half_weights
from itiviz.models.clients.messages import Stance
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_BATCH_SIZE = 16
_MAX_TOKENS = 512


class EntailmentModel:
    """A classifier with an "entailment" label. Threads may share it.

    One that has no "contradiction" label can support a statement, but never contradict it.
    """

    def __init__(self, ref: ModelRef) -> None:
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref) as hub_kwargs:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name,
                split_special_tokens=True,  # A "[SEP]" in the text is read as ordinary characters.
                **hub_kwargs,
            )
            module = AutoModelForSequenceClassification.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **hub_kwargs
            )
        device = pick_device()
        if half_weights.available(device):
            half_weights.pack_linears(module)  # Store the weights in 16 bits, which is faster.
        cache_position_projections(module)
        self._module = module.eval().requires_grad_(False).to(device)
        self._labels = [module.config.id2label[i].lower() for i in range(module.config.num_labels)]
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def stances(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Stance], int]:
        """Return the stance of each (premise, statement) pair, and the number of tokens read."""
        # Pairs of similar length go in one batch, which then needs little padding.
        lengths = [len(premise) + len(statement) for premise, statement in pairs]
        order = sorted(range(len(pairs)), key=lambda index: lengths[index])
        stance_by_index: dict[int, Stance] = {}
        num_tokens = 0
        for start in range(0, len(order), _BATCH_SIZE):
            indices = order[start : start + _BATCH_SIZE]
            stances, batch_tokens = self._run_batch([pairs[index] for index in indices])
            stance_by_index.update(zip(indices, stances, strict=True))
            num_tokens += batch_tokens
        return [stance_by_index[index] for index in range(len(pairs))], num_tokens

    def _run_batch(self, pairs: list[tuple[str, str]]) -> tuple[list[Stance], int]:
        with self._lock, torch.inference_mode():
            inputs = self._tokenizer(
                [premise for premise, _ in pairs],
                [statement for _, statement in pairs],
                padding=True,
                truncation=True,
                max_length=_MAX_TOKENS,
                return_tensors="pt",
            )
            logits = self._module(**inputs.to(self._module.device)).logits
        stances = []
        for probabilities in logits.softmax(dim=-1).tolist():
            by_label = dict(zip(self._labels, probabilities, strict=True))
            stances.append(Stance(by_label["entailment"], by_label.get("contradiction", 0.0)))
        return stances, int(inputs.attention_mask.sum())


def cache_position_projections(module: Any) -> None:
    """Make a DeBERTa project its table of relative positions once, and not in every call.

    A DeBERTa attention layer with `share_att_key` passes two things through its query and key
    projections: the text, and a table of embeddings of the distances between tokens. The table is
    the same each time, and projecting it costs as much as reading 80 tokens or so.

    Other models are left alone. Only this function uses the attributes of DeBERTa's layers.
    """
    layers = [layer for layer in module.modules() if getattr(layer, "share_att_key", False)]
    for layer in layers:
        table_rows = 2 * layer.pos_ebd_size  # There are rows for distances in both directions.
        layer.query_proj = _TableCachingProjection(layer.query_proj, table_rows)
        layer.key_proj = _TableCachingProjection(layer.key_proj, table_rows)


class _TableCachingProjection(nn.Module):
    """A projection that remembers its output for the last input shaped like the position table."""

    def __init__(self, projection: nn.Module, table_rows: int) -> None:
        super().__init__()
        self.projection = projection
        self._table_shape = (1, table_rows)
        self._last_input: Tensor | None = None
        self._last_output: Any = None

    def forward(self, x: Tensor) -> Any:
        if x.shape[:2] != self._table_shape:
            return self.projection(x)
        # A text can happen to have the table's shape, so the values are compared too.
        if self._last_input is None or not torch.equal(x, self._last_input):
            self._last_output = self.projection(x)
            self._last_input = x
        return self._last_output
