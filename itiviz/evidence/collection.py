"""Local documents under an index, which is kept in the cache and follows its files."""

import os
import sqlite3
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from itiviz.cache import budget, kinds, locks, store
from itiviz.cache.keys import fingerprint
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

PASSAGES, NEAREST = 30, 16
EMBEDDED_UNITS = 10_000


class Collection:
    """`key` changes with the content. A small one with `embeddings` is searched by meaning too.

    `files` has the absolute path of each of its files, by the origin that a quote names.
    """

    def __init__(
        self,
        index: Index,
        key: str,
        embeddings: Embeddings | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        self.index, self.key, self.files = index, key, files or {}
        self._embeddings = embeddings if index.units() <= EMBEDDED_UNITS else None

    def collection(self, question: str) -> "Collection":
        return self

    def by_keywords(self, query: str) -> list[Passage]:
        return self.index.search(query, PASSAGES)

    def by_meaning(self, query: str, rankers: Rankers) -> list[Excerpt]:
        return self._embeddings.nearest(query, rankers, NEAREST) if self._embeddings else []


def collect(found: Sequence[Document], *, is_embedded: bool = False) -> Collection:
    """In memory."""
    index = Index()
    index.add("", "", Contents(list(found), []))
    key = fingerprint([(each.title, each.text, each.origin, each.url) for each in found])
    return Collection(index, key, Embeddings(index) if is_embedded else None)


def open_collection(path: Location, progress: Progress = silent) -> tuple[Collection, list[str]]:
    """With what was skipped. The cache's size limit spares its index for as long as it is held."""
    listed, skipped = documents.readable_under(path)
    files = indexing.named(path, listed)
    release = locks.hold(indexing.folder_of(path).name)
    try:
        embeddings = _indexed(path, files, progress)
    except BaseException:
        release()
        raise
    index = embeddings.index
    contents = [(files[name][0].name, name, digest) for name, digest in index.digests().items()]
    key = kinds.COLLECTIONS.key(contents, uploads.mapping_of(Path(path)))
    origins = {documents.origin(path, file): os.path.abspath(file) for file in listed}
    found = Collection(index, key, embeddings, origins)
    weakref.finalize(found, release)
    skipped += index.skipped()
    if not index.units():
        raise documents.no_text(path, skipped)
    return found, skipped


def forget_missing() -> None:
    """Clears the saved indexes of every file that no longer exists."""
    if indexing.forget_missing():
        _opened.cache_clear()  # A deleted index takes up the disk until it is closed.


def _indexed(path: Location, files: Files, progress: Progress) -> Embeddings:
    folder = indexing.folder_of(path)
    budget.mark_used(folder)
    current = _current(folder, files)
    if current:
        return current
    try:
        with locks.locked(folder.name, lambda: progress("Waiting for the index", 0, 0)):
            return _current(folder, files) or _open(indexing.save(path, files, progress))
    except store.UnwritableError:
        index = Index()
        indexing.update(index, path, files, progress)
        return Embeddings(index)
    finally:
        indexing.forget_missing_in(folder)


def _current(folder: Path, files: Files) -> Embeddings | None:
    """The saved index, if it is of these very files. Another process may be replacing it."""
    saved = indexing.finished(folder)
    with suppress(OSError, sqlite3.Error):
        if saved and indexing.is_current(_open(saved).index, files):
            return _open(saved)
    return None


def _open(saved: Path) -> Embeddings:
    return _opened(saved, saved.stat().st_ino)


@lru_cache(maxsize=64)
def _opened(saved: Path, inode: int) -> Embeddings:
    """A damaged index is replaced under its own name."""
    return Embeddings(Index(saved, finished=True), saved)
