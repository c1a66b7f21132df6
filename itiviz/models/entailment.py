"""Natural-language inference: does a premise support a statement, or contradict it?"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.models import linear
from itiviz.models.device import pick_device
from itiviz.models.loading import loading

_BATCH = 16


class Stance(NamedTuple):
    """Probabilities. What is left over is neutral."""

    supports: float
    contradicts: float


class EntailmentModel:
    def __init__(self, name: str) -> None:
        with loading(name):
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            module = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
        device = pick_device()
        if linear.available(device):
            linear.pack_linears(module)
        self._module = module.eval().to(device)
        labels = {label.lower(): i for i, label in module.config.id2label.items()}
        self._columns = [labels["entailment"], labels["contradiction"]]
        self._lock = threading.Lock()
        self.size = linear.weight_bytes(module)

    def stances(self, premises: Sequence[str], statement: str) -> list[Stance]:
        found: list[Stance] = []
        for start in range(0, len(premises), _BATCH):
            batch = list(premises[start : start + _BATCH])
            with self._lock, torch.inference_mode():
                inputs = self._tokenizer(
                    batch,
                    [statement] * len(batch),
                    padding=True,
                    truncation=True,
                    max_length=512,
                    return_tensors="pt",
                )
                logits = self._module(**inputs.to(self._module.device)).logits
            found += (Stance(*row) for row in logits.softmax(dim=-1)[:, self._columns].tolist())
        return found
