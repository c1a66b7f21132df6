"""Natural-language inference: does a premise support a statement, or contradict it?"""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.models.causal.fast import half_weights
from itiviz.models.clients.calls import Stance
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_BATCH = 16


class _PositionsOnce(nn.Module):
    """DeBERTa projects the same position table in every call, at the cost of 80 tokens or so."""

    def __init__(self, projection: nn.Module, rows: int) -> None:
        super().__init__()
        self.projection, self._shape = projection, (1, rows)
        self._last: tuple[Tensor, Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[:2] != self._shape:
            return self.projection(x)  # type: ignore[no-any-return]
        if self._last is None or not torch.equal(x, self._last[0]):
            self._last = x, self.projection(x)
        return self._last[1]


class EntailmentModel:
    """A model with two labels can support a statement, but never contradict it."""

    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name, split_special_tokens=True, **source
            )
            module = AutoModelForSequenceClassification.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **source
            )
        device = pick_device()
        if half_weights.available(device):
            half_weights.pack_linears(module)
        for attention in [m for m in module.modules() if getattr(m, "share_att_key", False)]:
            for part in ("query_proj", "key_proj"):
                once = _PositionsOnce(getattr(attention, part), 2 * attention.pos_ebd_size)
                setattr(attention, part, once)
        self._module = module.eval().requires_grad_(False).to(device)
        self._labels = [module.config.id2label[i].lower() for i in range(module.config.num_labels)]
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def stances(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Stance], int]:
        """Of (premise, statement) pairs, and the tokens read. A batch's are of like length."""
        found, tokens = dict[int, Stance](), 0
        order = sorted(range(len(pairs)), key=lambda i: sum(map(len, pairs[i])))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            with self._lock, torch.inference_mode():
                inputs = self._tokenizer(
                    [pairs[i][0] for i in batch],
                    [pairs[i][1] for i in batch],
                    padding=True,
                    truncation=True,
                    max_length=512,
                    return_tensors="pt",
                )
                logits = self._module(**inputs.to(self._module.device)).logits
            tokens += int(inputs.attention_mask.sum())
            for i, row in zip(batch, logits.softmax(dim=-1).tolist(), strict=True):
                p = dict(zip(self._labels, row, strict=True))
                found[i] = Stance(p["entailment"], p.get("contradiction", 0.0))
        return [found[i] for i in range(len(pairs))], tokens
