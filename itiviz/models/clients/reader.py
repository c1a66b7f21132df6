"""An extractive question-answering model: which words of a passage answer a question, if any do.

The model gives each token a logit for starting the answer, and one for ending it. As in SQuAD 2.0,
a span on the very first token stands for "no answer".
"""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from itiviz.models.causal.fast import half_weights
from itiviz.models.clients.messages import AnswerSpan
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_MAX_TOKENS = 384
_MAX_ANSWER_TOKENS = 24
_IMPOSSIBLE_LOG_ODDS = -99  # For spans that are not allowed. It is far below any real value.


class Reader:
    """An extractive model that threads may share. `size` is the bytes of its weights."""

    def __init__(self, ref: ModelRef) -> None:
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref) as hub_kwargs:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name,
                split_special_tokens=True,  # A "</s>" in the text is read as ordinary characters.
                **hub_kwargs,
            )
            module = AutoModelForQuestionAnswering.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **hub_kwargs
            )
        device = pick_device()
        if half_weights.available(device):
            half_weights.pack_linears(module)  # Store the weights in 16 bits, which is faster.
        self._module = module.eval().to(device)
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def spans(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[AnswerSpan], int]:
        """Return the best span for each (question, passage) pair, and the number of tokens read."""
        spans = []
        num_tokens = 0
        for question, passage in pairs:
            with self._lock, torch.inference_mode():
                inputs = self._tokenizer(
                    question, passage, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
                )
                output = self._module(**inputs.to(self._module.device))
            # The tokenizer numbers the question's tokens 0, and the passage's 1.
            in_passage = torch.tensor([sequence_id == 1 for sequence_id in inputs.sequence_ids()])
            first_token, last_token, log_odds = _best_span(
                output.start_logits[0].cpu(), output.end_logits[0].cpu(), in_passage
            )
            character_offsets = inputs.encodings[0].offsets
            start, _ = character_offsets[first_token]
            _, end = character_offsets[last_token]
            spans.append(AnswerSpan(start, end, log_odds))
            num_tokens += len(in_passage)
        return spans, num_tokens


def _best_span(
    start_logits: Tensor, end_logits: Tensor, in_passage: Tensor
) -> tuple[int, int, float]:
    """Return the best span's first and last token, and its log-odds against "no answer"."""
    # Both matrices are (first token, last token). A span must lie in the passage. `triu` keeps
    # those that do not end before they start, and `tril` keeps those that are short enough.
    is_allowed = (in_passage[:, None] & in_passage).triu().tril(_MAX_ANSWER_TOKENS)
    log_odds = start_logits[:, None] + end_logits - start_logits[0] - end_logits[0]
    log_odds = log_odds.masked_fill(~is_allowed, _IMPOSSIBLE_LOG_ODDS)
    first_token, last_token = divmod(int(log_odds.argmax()), len(start_logits))
    return first_token, last_token, float(log_odds.max())
