"""Sentence embeddings from a sentence-transformers model, for ranking passages by similarity."""

import re
import threading
from collections.abc import Mapping, Sequence

import numpy as np
from sentence_transformers import SentenceTransformer

from itiviz.core.arrays import Floats
from itiviz.models.causal.fast import half_weights
from itiviz.models.device import encoder_precision, pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, check_pads, loading

_MAX_CACHED_VECTORS = 5_000
_BATCH_SIZE = 8
# Instructor and E5 models (see `prompts`) give about this cosine even to unrelated texts.
_UNRELATED_COSINE_WITH_PROMPTS = 0.7


def prompts(name: str) -> tuple[str, str]:
    """Return the texts that a model was trained to see before a query and before a passage.

    Instructor and E5 models have such prompts. They are known by a word in their id or folder name.
    """
    # For "intfloat/e5-base-v2", the base name is "e5-base-v2", and the words are e5, base and v2.
    base_name = re.split(r"[/\\]", name.lower())[-1]
    words = re.split(r"[^a-z0-9]+", base_name)
    if "instructor" in words:
        return (
            "Represent the query for retrieving sentences that confirm or refute it: ",
            "Represent the sentence for retrieval: ",
        )
    if "e5" in words:
        return "query: ", "passage: "
    return "", ""


class EmbeddingModel:
    """An embedding model that threads may share. `size` is the bytes of its weights."""

    def __init__(self, ref: ModelRef) -> None:
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref, "embedding") as hub_kwargs:
            self._module = SentenceTransformer(
                ref.name,
                device=str(pick_device()),
                model_kwargs={"dtype": encoder_precision(), **NO_HUB_KERNELS},
                **hub_kwargs,
            )
        tokenizer = getattr(self._module, "tokenizer", None)
        if tokenizer is not None:
            check_pads(ref.name, tokenizer)  # It raises if there is no padding token.
            # A "[SEP]" in the text is then read as ordinary characters, and not as a control token.
            tokenizer.split_special_tokens = True
        self._query_prompt, self._passage_prompt = prompts(ref.name)
        # Successive queries are mostly compared with the same passages, so their vectors are kept.
        self._passage_vectors: dict[str, Floats] = {}
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(self._module)

    def similarity(
        self, query: str, texts: Sequence[str], known: Mapping[str, Floats] | None = None
    ) -> list[float]:
        """Return each text's cosine with the query, rescaled so that unrelated texts get near 0.

        `known` has the embeddings of any texts that need not be embedded again.
        """
        with self._lock:
            if len(self._passage_vectors) > _MAX_CACHED_VECTORS:
                self._passage_vectors.clear()
            vectors = {text: known[text] for text in texts if known and text in known}
            missing = [text for text in texts if text not in vectors]
            new_texts = [text for text in missing if text not in self._passage_vectors]
            new_vectors = self._encode(new_texts, self._passage_prompt)
            self._passage_vectors.update(zip(new_texts, new_vectors, strict=True))
            vectors.update((text, self._passage_vectors[text]) for text in missing)
            query_vector = self._encode([query], self._query_prompt)[0]
        cosines = [float(vectors[text] @ query_vector) for text in texts]
        floor = _UNRELATED_COSINE_WITH_PROMPTS if self._query_prompt else 0.0
        return [(cosine - floor) / (1 - floor) for cosine in cosines]

    def vectors(self, texts: Sequence[str], *, are_queries: bool = False) -> Floats:
        """Return the embeddings as (text, dimension), each of unit length."""
        prompt = self._query_prompt if are_queries else self._passage_prompt
        with self._lock:
            return np.stack(self._encode(list(texts), prompt))

    def _encode(self, texts: list[str], prompt: str) -> list[Floats]:
        vectors = self._module.encode(
            texts,
            prompt=prompt or None,
            batch_size=_BATCH_SIZE,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        return list(vectors)
