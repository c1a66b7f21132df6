"""Local documents under an index, which is kept in the cache and follows its files."""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from itiviz.cache import keys, locks, store
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Floats
from itiviz.core.destinations import Location
from itiviz.core.progress import Progress, silent
from itiviz.data import documents, uploads
from itiviz.data.structure.reading import Contents, Document
from itiviz.evidence.index import Index
from itiviz.evidence.passages import Excerpt, Passage
from itiviz.evidence.ranking import Rankers

PASSAGES, NEAREST = 30, 16
EMBEDDED_UNITS = 10_000
_CHUNK = 512
Files = dict[str, tuple[Path, str | None]]
"""By their names in the collection, with their digests."""


class Collection:
    """`key` changes with the content. A small one that `is_embedded` is searched by meaning too."""

    def __init__(self, index: Index, key: str, *, is_embedded: bool = True) -> None:
        self.index, self.key = index, key
        self.is_embedded = is_embedded and index.units() <= EMBEDDED_UNITS
        self._vectors: dict[str, Floats] = {}

    def collection(self, question: str) -> "Collection":
        return self

    def by_keywords(self, query: str) -> list[Passage]:
        return self.index.search(query, PASSAGES)

    def by_meaning(self, query: str, rankers: Rankers) -> list[Excerpt]:
        if not (self.is_embedded and self._chunks):
            return []
        if (key := rankers.embedder_key) not in self._vectors:
            texts = ([excerpt.titled for excerpt in chunk] for chunk in self._chunks)
            self._vectors[key] = np.concatenate(list(map(rankers.vectors, texts)))
        cosines = self._vectors[key] @ rankers.query_vector(query)
        excerpts = [excerpt for chunk in self._chunks for excerpt in chunk]
        return [excerpts[i] for i in np.argsort(-cosines, kind="stable")[:NEAREST]]

    @cached_property
    def _chunks(self) -> list[list[Excerpt]]:
        """None spans two files, so that a changed file leaves the others' vectors in the cache."""
        files = (self.index.of_file(name) for name in self.index.digests())
        listed = ([excerpt for each in file for excerpt in each.excerpts] for file in files)
        return [own[i : i + _CHUNK] for own in listed for i in range(0, len(own), _CHUNK)]


def collect(found: Sequence[Document], *, is_embedded: bool = False) -> Collection:
    """In memory."""
    (index := Index()).add("", "", Contents(list(found), []))
    key = fingerprint([(each.title, each.text, each.origin, each.url) for each in found])
    return Collection(index, key, is_embedded=is_embedded)


def open_collection(path: Location, progress: Progress = silent) -> tuple[Collection, list[str]]:
    """With what was skipped. Only a file whose content differs is read again."""
    listed, skipped = documents.readable_under(path)
    names = (ascii(os.path.relpath(file, os.path.expanduser(path))) for file in listed)
    files = dict(zip(names, zip(listed, documents.digests(listed), strict=True), strict=True))
    code = keys.code("itiviz.data", "itiviz.evidence")
    contents = [(file.name, name, digest) for name, (file, digest) in files.items()]
    key = fingerprint(code, contents, uploads.mapping_of(Path(path)))
    folder = store.folder("collections", fingerprint(os.path.abspath(os.path.expanduser(path))))
    try:
        saved = _saved(folder, f"{code}-{key}") or _save(path, files, folder, code, key, progress)
        found = _opened(saved, key, saved.stat().st_ino)
    except store.UnwritableError:
        _update(index := Index(), path, files, progress)
        found = Collection(index, key)
    skipped += found.index.skipped()
    if not found.index.units():
        raise documents.no_text(path, skipped)
    return found, skipped


@lru_cache(maxsize=16)
def _opened(path: Path, key: str, inode: int) -> Collection:
    """A damaged index is replaced under its own name."""
    return Collection(Index(path, finished=True), key)


def _saved(folder: Path, start: str) -> Path | None:
    """An index ends in its own digest. It is never changed, so whoever has it open can go on."""
    for path in folder.glob(f"{start}-*.sqlite"):
        with suppress(OSError):
            if path.stem.endswith(keys.digest(path)[:16]):
                return path
    return None


def _save(
    path: Location, files: Files, folder: Path, code: str, key: str, progress: Progress
) -> Path:
    """Brings a copy of the last index up to date."""
    with (
        locks.locked(folder.name, lambda: progress("Waiting for the index", 0, 0)),
        store.writing(),
    ):
        if saved := _saved(folder, f"{code}-{key}"):
            return saved
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            if earlier := _saved(folder, code):
                shutil.copyfile(earlier, draft)
            with closing(Index(draft)) as index:
                _update(index, path, files, progress)
            saved = draft.rename(folder / f"{code}-{key}-{keys.digest(draft)[:16]}.sqlite")
        except sqlite3.OperationalError as error:
            raise store.unwritable(str(error)) from error
        finally:
            for other in {*folder.iterdir()} - {saved} if saved else [draft]:
                with suppress(OSError):
                    other.unlink()
        return saved


def _update(index: Index, path: Location, files: Files, progress: Progress) -> None:
    known = index.digests()
    for name in (name for name in known if name not in files or files[name][1] != known[name]):
        index.remove(name)
    new = [name for name, (_, digest) in files.items() if known.get(name, "") != digest]
    for done, name in enumerate(new):
        progress("Reading documents", done, len(new))
        file, digest = files[name]
        contents = documents.read_member(path, file)
        documents.check_unchanged([digest], documents.digests([file]))
        index.add(name, digest, contents)
