"""The vectors of an index's units. A saved index keeps them beside it, so they go when it does."""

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

_CHUNK = 512


class _Chunk(NamedTuple):
    """Units of one file, so that a changed file leaves the others' vectors as they are."""

    file_key: str
    excerpts: list[Excerpt]


class Embeddings:
    """`saved` is the index's file in the cache, if it has one."""

    def __init__(self, index: Index, saved: Path | None = None) -> None:
        self.index, self._saved = index, saved
        self._by_embedder: dict[str, Floats] = {}

    def nearest(self, query: str, rankers: Rankers, count: int) -> list[Excerpt]:
        if not self._chunks:
            return []
        key = rankers.embedder_key
        if key not in self._by_embedder:
            parts = [self._vectors(chunk, rankers) for chunk in self._chunks]
            self._by_embedder[key] = np.concatenate(parts)
        cosines = self._by_embedder[key] @ rankers.query_vector(query)
        excerpts = [excerpt for chunk in self._chunks for excerpt in chunk.excerpts]
        return [excerpts[i] for i in np.argsort(-cosines, kind="stable")[:count]]

    @cached_property
    def _chunks(self) -> list[_Chunk]:
        chunks = []
        for name, digest in self.index.digests().items():
            own = [excerpt for passage in self.index.of_file(name) for excerpt in passage.excerpts]
            for start in range(0, len(own), _CHUNK):
                excerpts = own[start : start + _CHUNK]
                chunks.append(_Chunk(indexing.vectors_key(name, digest), excerpts))
        return chunks

    def _vectors(self, chunk: _Chunk, rankers: Rankers) -> Floats:
        texts = [excerpt.with_heading for excerpt in chunk.excerpts]
        if self._saved is None:
            return rankers.vectors(texts)
        name = f"{chunk.file_key}-{fingerprint(rankers.embedder_key, texts)}.safetensors"
        entry = Entry(kinds.COLLECTIONS, self._saved.parent / indexing.VECTORS / name)
        is_new = not entry.path.exists()
        arrays = entry.load_or_compute(
            lambda: {"vectors": rankers.vectors(texts).astype(np.float16)}
        )
        if is_new and not self._saved.exists():  # The document was removed meanwhile.
            with suppress(store.UnwritableError):
                entry.delete()
        return np.asarray(arrays["vectors"], dtype=np.float32)
