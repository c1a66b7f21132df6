"""An extractive reader: which words of a passage answer a question, if any do."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from itiviz.models.causal.fast import half_weights
from itiviz.models.clients.calls import Span
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_TOKENS, _ANSWER_TOKENS = 384, 24


class Reader:
    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name, split_special_tokens=True, **source
            )
            module = AutoModelForQuestionAnswering.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **source
            )
        if half_weights.available(device := pick_device()):
            half_weights.pack_linears(module)
        self._module = module.eval().to(device)
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def spans(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Span], int]:
        """Of (question, passage) pairs, and the tokens read."""
        found, tokens = [], 0
        for pair in pairs:
            with self._lock, torch.inference_mode():
                inputs = self._tokenizer(
                    *pair, truncation=True, max_length=_TOKENS, return_tensors="pt"
                )
                output = self._module(**inputs.to(self._module.device))
            inside = torch.tensor([part == 1 for part in inputs.sequence_ids()])
            logits = output.start_logits[0].cpu(), output.end_logits[0].cpu()
            first, last, lead = _best_span(*logits, inside)
            offsets = inputs.encodings[0].offsets
            found.append(Span(offsets[first][0], offsets[last][1], lead))
            tokens += len(inside)
        return found, tokens


def _best_span(starts: Tensor, ends: Tensor, inside: Tensor) -> tuple[int, int, float]:
    """The first token stands for "no answer"."""
    allowed = (inside[:, None] & inside).triu().tril(_ANSWER_TOKENS)
    leads = (starts[:, None] + ends - starts[0] - ends[0]).masked_fill(~allowed, -99)
    return *divmod(int(leads.argmax()), len(starts)), float(leads.max())
