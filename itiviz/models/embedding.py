"""Sentence embeddings, for ranking evidence."""

import threading
from collections.abc import Sequence

import numpy as np
from sentence_transformers import SentenceTransformer

from itiviz.core.arrays import Floats
from itiviz.models import linear
from itiviz.models.device import pick_device
from itiviz.models.loading import loading


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        with loading(name):
            self._module = SentenceTransformer(name, device=str(pick_device()))
        self._lock = threading.Lock()
        self.size = linear.weight_bytes(self._module)

    def similarity(self, query: str, texts: Sequence[str]) -> Floats:
        """Each text's cosine with the query."""
        with self._lock:
            vectors = self._module.encode(
                [query, *texts], normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors[1:] @ vectors[0])
