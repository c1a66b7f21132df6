"""A collection: documents that are indexed and ready to be searched.

`collect` indexes documents in memory. `open_collection` does so for a file or a folder, and saves
the index in the cache. When that is opened again, only the files that have changed are read.

A search returns excerpts (single sentences, list items or table cells, also called units) or
passages (a few neighbouring excerpts of one section).
"""

import os
import sqlite3
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from itiviz.cache import budget, kinds, locks, store
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Floats
from itiviz.core.destinations import Location
from itiviz.core.progress import Progress, silent
from itiviz.data import documents, uploads
from itiviz.data.structure.reading import Contents, Document
from itiviz.evidence import indexing
from itiviz.evidence.embeddings import Embeddings
from itiviz.evidence.index import Index
from itiviz.evidence.indexing import Files
from itiviz.evidence.passages import Excerpt, Passage
from itiviz.evidence.ranking import Rankers

# How many results a search by keywords gives, and how many a search by meaning.
KEYWORD_PASSAGES = 30
NEAREST_EXCERPTS = 16
# A collection with more sentences, list items and cells is not embedded, which could take an hour.
EMBEDDED_UNITS = 10_000


class Collection:
    """Indexed documents. A small collection with `embeddings` can be searched by meaning too.

    Attributes:
        index: The keyword index, which also holds the text.
        key: A hash that changes with the content.
        files: The absolute path of each of its files, by the name that a quote shows.
    """

    def __init__(
        self,
        index: Index,
        key: str,
        embeddings: Embeddings | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        self.index = index
        self.key = key
        self.files = files or {}
        self._embeddings = embeddings if index.units() <= EMBEDDED_UNITS else None

    def collection(self, question: str) -> "Collection":
        """Return itself, whatever the question. With this method it fits the `Source` protocol."""
        return self

    def by_keywords(self, query: str) -> list[Passage]:
        return self.index.search(query, KEYWORD_PASSAGES)

    def by_meaning(self, query: str, rankers: Rankers) -> list[Excerpt]:
        if self._embeddings is None:
            return []
        return self._embeddings.nearest(query, rankers, NEAREST_EXCERPTS)

    def vectors(self, rankers: Rankers) -> dict[str, Floats]:
        """Return each excerpt's embedding by its text, or none if it is not embedded ahead."""
        return self._embeddings.by_text(rankers) if self._embeddings else {}


def collect(texts: Sequence[Document], *, is_embedded: bool = False) -> Collection:
    """Index documents in memory. Only with `is_embedded` can they be searched by meaning."""
    index = Index()
    # The index is organised by file, so the documents go in as one file without a name.
    index.add(name="", digest="", contents=Contents(documents=list(texts), skipped=[]))
    key = fingerprint([(doc.title, doc.text, doc.origin, doc.url) for doc in texts])
    return Collection(index, key, Embeddings(index) if is_embedded else None)


def open_collection(path: Location, progress: Progress = silent) -> tuple[Collection, list[str]]:
    """Index a file or a folder, or reopen its saved index. Also return notes on what was skipped.

    The index is marked as in use until the collection is garbage collected, so that it is not
    deleted when the cache is over its size limit.
    """
    paths, skipped = documents.readable_under(path)
    files = indexing.describe_files(path, paths)
    release_index = locks.hold(indexing.folder_of(path).name)
    try:
        embeddings = _load_or_build(path, files, progress)
    except BaseException:
        release_index()
        raise

    index = embeddings.index
    contents = [(files[name].path.name, name, digest) for name, digest in index.digests().items()]
    column_choices = uploads.mapping_of(Path(path))  # How the user said to read a table, if at all.
    key = kinds.COLLECTIONS.key(contents, column_choices)
    path_by_origin = {documents.origin(path, file): os.path.abspath(file) for file in paths}
    collection = Collection(index, key, embeddings, path_by_origin)
    weakref.finalize(collection, release_index)

    skipped += index.skipped()
    if not index.units():
        raise documents.no_text(path, skipped)
    return collection, skipped


def forget_missing() -> None:
    """Take every file that no longer exists out of the saved indexes."""
    if indexing.forget_missing():
        _open_cached.cache_clear()  # A deleted index takes up the disk until it is closed.


def _load_or_build(path: Location, files: Files, progress: Progress) -> Embeddings:
    """Return an index of these files, inside the `Embeddings` that goes with it."""

    def report_waiting() -> None:
        progress("Waiting for the index", 0, 0)

    folder = indexing.folder_of(path)
    budget.mark_used(folder)  # A full cache deletes what was used longest ago.
    embeddings = _load_if_current(folder, files)
    if embeddings:
        return embeddings
    try:
        with locks.locked(folder.name, report_waiting):
            # Another process may have built it while this one waited.
            return _load_if_current(folder, files) or _open(indexing.save(path, files, progress))
    except store.UnwritableError:  # The cache is full or read-only, so index in memory.
        index = Index()
        indexing.update(index, path, files, progress)
        return Embeddings(index)
    finally:
        # A document may have been deleted while the index was locked. Take its text out now.
        indexing.forget_missing_in(folder)


def _load_if_current(folder: Path, files: Files) -> Embeddings | None:
    """Open the saved index, if it is of exactly these files."""
    index_path = indexing.finished_index(folder)
    if index_path is None:
        return None
    with suppress(OSError, sqlite3.Error):  # Another process may be replacing it.
        embeddings = _open(index_path)
        if indexing.is_current(embeddings.index, files):
            return embeddings
    return None


def _open(index_path: Path) -> Embeddings:
    return _open_cached(index_path, index_path.stat().st_ino)


@lru_cache(maxsize=64)
def _open_cached(index_path: Path, inode: int) -> Embeddings:
    """The inode is in the cache's key, because a damaged index is replaced under the same name."""
    return Embeddings(Index(index_path, finished=True), index_path)
