"""Ranking passages by their relevance to a query, with a cross-encoder.

A cross-encoder reads the query and a passage together, and gives the pair one number.
"""

import threading
from collections.abc import Sequence

import torch
from sentence_transformers import CrossEncoder

from itiviz.models.causal.fast import half_weights
from itiviz.models.device import encoder_precision, pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_BATCH_SIZE = 8
_MAX_TOKENS = 256


class Reranker:
    """A cross-encoder that threads may share. `size` is the bytes of its weights."""

    def __init__(self, ref: ModelRef) -> None:
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref, "reranker") as hub_kwargs:
            self._module = CrossEncoder(
                ref.name,
                device=str(pick_device()),
                max_length=_MAX_TOKENS,
                model_kwargs={"dtype": encoder_precision(), **NO_HUB_KERNELS},
                **hub_kwargs,
            )
        # A "[SEP]" in the text is then read as ordinary characters, and not as a control token.
        self._module.tokenizer.split_special_tokens = True
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(self._module)

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return each text's relevance to the query as a logit, from about −11 to 11."""
        with self._lock:
            scores = self._module.predict(
                [(query, text) for text in texts],
                batch_size=_BATCH_SIZE,
                activation_fn=torch.nn.Identity(),  # Keep the logits, with no sigmoid.
                show_progress_bar=False,
            )
        return [float(score) for score in scores]
