"""An encoder fine-tuned to say whether a question has a false assumption."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.models.causal.fast import half_weights
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, check_pads, loading

_TOKENS = 256


class Classifier:
    """Loaded from a pretrained encoder, its head is random until it is trained."""

    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name, split_special_tokens=True, **source
            )
            check_pads(ref.name, self._tokenizer)
            module = AutoModelForSequenceClassification.from_pretrained(
                ref.name,
                num_labels=2,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                **NO_HUB_KERNELS,
                **source,
            )
        module.config.pad_token_id = self._tokenizer.pad_token_id
        self.module: Any = module.eval().to(pick_device())
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def logits(self, questions: Sequence[str]) -> torch.Tensor:
        inputs = self._tokenizer(
            list(questions), padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt"
        )
        logits: torch.Tensor = self.module(**inputs.to(self.module.device)).logits
        return logits

    def p_false(self, questions: Sequence[str]) -> list[float]:
        with self._lock, torch.inference_mode():
            return self.logits(questions).softmax(dim=-1)[:, 1].tolist()

    def classify(self, question: str) -> tuple[float, int]:
        """Its P(false), and the tokens read."""
        tokens = len(self._tokenizer(question, verbose=False).input_ids)
        return self.p_false([question])[0], min(tokens, _TOKENS)

    def save(self, folder: Path) -> None:
        self.module.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
