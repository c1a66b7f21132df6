"""Sentence embeddings, for ranking evidence."""

import re
import threading
from collections.abc import Sequence

import numpy as np
from sentence_transformers import SentenceTransformer

from itiviz.core.arrays import Floats
from itiviz.models.causal.fast import half_weights
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, check_pads, loading

_REMEMBERED = 5_000
_BATCH = 8
_PROMPTED_FLOOR = 0.7


def prompts(name: str) -> tuple[str, str]:
    """What a model was trained to see before a query and before a passage."""
    words = re.split(r"[^a-z0-9]+", re.split(r"[/\\]", name.lower())[-1])
    if "instructor" in words:
        return (
            "Represent the query for retrieving sentences that confirm or refute it: ",
            "Represent the sentence for retrieval: ",
        )
    return ("query: ", "passage: ") if "e5" in words else ("", "")


class EmbeddingModel:
    """A question's assumptions share most of their sentences, so recent vectors are kept."""

    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            self._module = SentenceTransformer(
                ref.name, device=str(pick_device()), model_kwargs=dict(NO_HUB_KERNELS), **source
            )
        check_pads(ref.name, tokenizer := getattr(self._module, "tokenizer", None))
        if tokenizer is not None:
            tokenizer.split_special_tokens = True
        self._query_prompt, self._passage_prompt = prompts(ref.name)
        self._vectors: dict[str, Floats] = {}
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(self._module)

    def similarity(self, query: str, texts: Sequence[str]) -> list[float]:
        """Each text's cosine with the query.

        The models that take prompts put even unrelated texts near 0.7, so theirs are stretched.
        """
        floor = _PROMPTED_FLOOR if self._query_prompt else 0.0
        with self._lock:
            if len(self._vectors) > _REMEMBERED:
                self._vectors.clear()
            new = [text for text in texts if text not in self._vectors]
            self._vectors.update(zip(new, self._encode(new, self._passage_prompt), strict=True))
            (vector,) = self._encode([query], self._query_prompt)
            return [(float(self._vectors[text] @ vector) - floor) / (1 - floor) for text in texts]

    def vectors(self, texts: Sequence[str], *, are_queries: bool = False) -> Floats:
        """(text, dimension), each of unit length."""
        prompt = self._query_prompt if are_queries else self._passage_prompt
        with self._lock:
            return np.stack(self._encode(list(texts), prompt))

    def _encode(self, texts: list[str], prompt: str) -> list[Floats]:
        vectors = self._module.encode(
            texts,
            prompt=prompt or None,
            batch_size=_BATCH,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        return list(vectors)
