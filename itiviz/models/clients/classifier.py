"""An encoder, such as RoBERTa, that is fine-tuned to say whether a question assumes a falsehood.

It has two labels, of which label 1 means that the question has a false assumption.
"""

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

_MAX_TOKENS = 256


class Classifier:
    """A saved classifier, or a pretrained encoder whose classification head is still random."""

    def __init__(self, ref: ModelRef) -> None:
        """Load the model that `ref` names, in float32, onto the device that itiviz has chosen."""
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref, "classifier") as hub_kwargs:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name,
                split_special_tokens=True,  # A "</s>" in the text is read as ordinary characters.
                **hub_kwargs,
            )
            check_pads(ref.name, self._tokenizer)  # It raises if there is no padding token.
            module = AutoModelForSequenceClassification.from_pretrained(
                ref.name,
                num_labels=2,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,  # A head with another number of labels is replaced.
                **NO_HUB_KERNELS,
                **hub_kwargs,
            )
        module.config.pad_token_id = self._tokenizer.pad_token_id
        self.module: Any = module.eval().to(pick_device())
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)  # The memory that the weights take.

    def logits(self, questions: Sequence[str]) -> torch.Tensor:
        """Return (question, label) logits, with gradients. A long question is truncated."""
        inputs = self._tokenizer(
            list(questions),
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        logits: torch.Tensor = self.module(**inputs.to(self.module.device)).logits
        return logits

    def p_false(self, questions: Sequence[str]) -> list[float]:
        """Return each question's probability of having a false assumption."""
        with self._lock, torch.inference_mode():
            return self.logits(questions).softmax(dim=-1)[:, 1].tolist()

    def classify(self, question: str) -> tuple[float, int]:
        """Return one question's `p_false`, and the number of tokens that were read."""
        num_tokens = len(self._tokenizer(question, verbose=False).input_ids)
        return self.p_false([question])[0], min(num_tokens, _MAX_TOKENS)

    def save(self, folder: Path) -> None:
        self.module.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
