"""Searching a collection of documents by meaning, with an embedding for each of its excerpts.

An excerpt is a sentence, list item or table cell. All are embedded on the first search, by the
embedding model that `Rankers` wraps. Where the documents' keyword index is saved in the disk cache,
the embeddings are saved beside it, so they are deleted with it.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from itiviz.cache import kinds, store
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Floats
from itiviz.evidence import indexing
from itiviz.evidence.index import Index
from itiviz.evidence.passages import Excerpt
from itiviz.evidence.ranking import Rankers

_CHUNK_SIZE = 512


class _Chunk(NamedTuple):
    """Excerpts that are embedded and saved together.

    They are from one file, so that a change to one file leaves the others' embeddings valid.
    """

    file_key: str
    excerpts: list[Excerpt]


class Embeddings:
    """The embeddings of all the excerpts in `index`. `index_path` is its file, if it is saved."""

    def __init__(self, index: Index, index_path: Path | None = None) -> None:
        self.index = index
        self._index_path = index_path
        self._vectors_by_embedder: dict[str, Floats] = {}  # Each is (excerpt, dimension).
        self._rows_by_embedder: dict[str, dict[str, Floats]] = {}  # The same rows, by their text.

    def nearest(self, query: str, rankers: Rankers, count: int) -> list[Excerpt]:
        """Return the `count` excerpts with the highest cosine to the query."""
        if not self._chunks:
            return []
        # The vectors have unit length, so their dot product is the cosine.
        cosines = self._vectors(rankers) @ rankers.query_vector(query)
        return [self._excerpts[i] for i in np.argsort(-cosines, kind="stable")[:count]]

    def by_text(self, rankers: Rankers) -> dict[str, Floats]:
        """Return each excerpt's embedding, by the text that was embedded."""
        key = rankers.embedder_key
        if self._chunks and key not in self._rows_by_embedder:
            texts = [excerpt.with_heading for excerpt in self._excerpts]
            self._rows_by_embedder[key] = dict(zip(texts, self._vectors(rankers), strict=True))
        return self._rows_by_embedder.get(key, {})

    def _vectors(self, rankers: Rankers) -> Floats:
        key = rankers.embedder_key
        if key not in self._vectors_by_embedder:
            parts = [self._load_or_embed(chunk, rankers) for chunk in self._chunks]
            self._vectors_by_embedder[key] = np.concatenate(parts)
        return self._vectors_by_embedder[key]

    @cached_property
    def _excerpts(self) -> list[Excerpt]:
        return [excerpt for chunk in self._chunks for excerpt in chunk.excerpts]

    @cached_property
    def _chunks(self) -> list[_Chunk]:
        chunks = []
        for name, digest in self.index.digests().items():
            file_key = indexing.vectors_key(name, digest)
            excerpts = []
            for passage in self.index.of_file(name):
                excerpts += passage.excerpts
            for start in range(0, len(excerpts), _CHUNK_SIZE):
                chunks.append(_Chunk(file_key, excerpts[start : start + _CHUNK_SIZE]))
        return chunks

    def _load_or_embed(self, chunk: _Chunk, rankers: Rankers) -> Floats:
        """Return the chunk's vectors. Those of a saved index are kept in a file, as float16."""
        texts = [excerpt.with_heading for excerpt in chunk.excerpts]
        if self._index_path is None:
            return rankers.vectors(texts)
        name = f"{chunk.file_key}-{fingerprint(rankers.embedder_key, texts)}.safetensors"
        entry = Entry(kinds.COLLECTIONS, self._index_path.parent / indexing.VECTORS / name)
        is_new = not entry.path.exists()
        arrays = entry.load_or_compute(
            lambda: {"vectors": rankers.vectors(texts).astype(np.float16)}
        )
        # If the index went while these were computed, a document was removed. Leave no trace of it.
        if is_new and not self._index_path.exists():
            with suppress(store.UnwritableError):
                entry.delete()
        return np.asarray(arrays["vectors"], dtype=np.float32)
