"""A cross-encoder, which reads a query together with each text."""

import threading
from collections.abc import Sequence

import torch
from sentence_transformers import CrossEncoder

from itiviz.models.causal.fast import half_weights
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_BATCH, _TOKENS = 8, 256


class Reranker:
    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            device = str(pick_device())
            self._module = CrossEncoder(
                ref.name,
                device=device,
                max_length=_TOKENS,
                model_kwargs=dict(NO_HUB_KERNELS),
                **source,
            )
        self._module.tokenizer.split_special_tokens = True
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(self._module)

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits, from about −11 to 11."""
        with self._lock:
            scores = self._module.predict(
                [(query, text) for text in texts],
                batch_size=_BATCH,
                activation_fn=torch.nn.Identity(),
                show_progress_bar=False,
            )
        return list(map(float, scores))
