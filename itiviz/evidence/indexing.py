"""Reading a file or a folder into an index, and keeping that index in the cache.

Each path has a folder in `collections/`:

- `source.json` lists every file whose text may be there. It is written before the text is.
- A draft is brought up to date one file at a time, so a stopped one resumes.
- The finished index ends in its own digest. It is never changed, so whoever has it open can go on.
- `vectors/` holds the embeddings, by file.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from itiviz.cache import budget, kinds, locks, store
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import documents
from itiviz.data.files.unpacking import UnfinishedReadError
from itiviz.data.structure.reading import Contents
from itiviz.evidence.index import Index
from itiviz.migration.files import OLD_INDEX_NAMES

Files = dict[str, tuple[Path, str | None]]
"""By their names in the index, with their digests."""

VECTORS = "vectors"
INDEX_RECORD = "source.json"

_READ_AGAIN = "read again"  # In place of a digest, so that it matches no file.
_ATTEMPTS = 3


def version_key() -> str:
    """Return what an index's file name starts with. It changes with the indexes' version."""
    return kinds.COLLECTIONS.key()


def folder_of(path: Location) -> Path:
    return store.path_of(kinds.COLLECTIONS, fingerprint(os.path.abspath(os.path.expanduser(path))))


def named(path: Location, listed: list[Path]) -> Files:
    names = (ascii(os.path.relpath(file, os.path.expanduser(path))) for file in listed)
    return dict(zip(names, zip(listed, documents.digests(listed), strict=True), strict=True))


def is_current(index: Index, files: Files) -> bool:
    return index.digests() == {name: digest for name, (_, digest) in files.items()}


def finished(folder: Path) -> Path | None:
    """The last finished index, unless it is damaged or of another version."""
    for path in folder.glob(f"{version_key()}-*.sqlite"):
        with suppress(OSError):
            if path.stem.endswith(file_digest(path)[:16]):
                return path
    return None


def vectors_key(name: str, digest: str | None) -> str:
    """What the names of one file's vectors start with."""
    return fingerprint(name, digest)


def save(path: Location, files: Files, progress: Progress) -> Path:
    """Brings the saved index up to date. The caller holds the lock of its folder's name."""
    folder = folder_of(path)
    paths = {name: os.path.abspath(file) for name, (file, _) in files.items()}
    earlier = _listed(folder)
    if earlier is None:
        store.remove(folder)
    _list(folder, (earlier or {}) | paths)
    saved = _rewritten(folder, lambda index: update(index, path, files, progress))
    _list(folder, paths)
    budget.count(folder)
    return saved


def update(index: Index, path: Location, files: Files, progress: Progress) -> None:
    """Only a file whose content differs is read again."""
    known = index.digests()
    outdated = [name for name in known if name not in files or files[name][1] != known[name]]
    _drop(index, outdated)
    kept = known.keys() - outdated
    new = [name for name in files if name not in kept]
    for done, name in enumerate(new):
        progress("Reading documents", done, len(new))
        index.add(name, *_read(path, *files[name]))


def _drop(index: Index, names: list[str]) -> None:
    for name in names:
        index.remove(name)
    if names:
        index.compact()


def _read(path: Location, file: Path, digest: str | None) -> tuple[str | None, Contents]:
    """A file's contents, with the digest of what was read. In a folder, a bad one is skipped."""
    for _ in range(_ATTEMPTS):
        problem: ItivizError | None = None
        try:
            contents = documents.read_member(path, file)
        except ItivizError as error:
            problem, contents = error, Contents([], [str(error)])
        (digest_now,) = documents.digests([file])
        if digest_now == digest:
            break
        digest = digest_now  # It was saved meanwhile.
    else:
        problem = UnfinishedReadError(f"{file.name} kept changing while it was read. Try again.")
    if problem is None:
        return digest, contents
    if not documents.is_folder(path):
        raise problem
    may_pass = isinstance(problem, UnfinishedReadError) or isinstance(problem.__cause__, OSError)
    return _READ_AGAIN if may_pass and digest else digest, Contents([], [str(problem)])


def _rewritten(folder: Path, change: Callable[[Index], None]) -> Path:
    """A new finished index, from the changed draft. All that it replaces goes."""
    draft = folder / f"{version_key()}.draft"
    try:
        with store.writing():
            is_resumed = _is_sound(draft)
            if not is_resumed:
                _start(draft, finished(folder))
            with closing(Index(draft)) as index:
                if is_resumed:
                    index.compact()  # It may have been stopped just after a removal.
                change(index)
                current = {vectors_key(*file) for file in index.digests().items()}
            saved = draft.rename(folder / f"{version_key()}-{file_digest(draft)[:16]}.sqlite")
    except (sqlite3.Error, store.UnwritableError) as error:
        shutil.rmtree(folder, ignore_errors=True)  # It may hold what should have been removed.
        raise store.unwritable(str(error.__cause__ or error)) from error
    replaced = set(folder.iterdir()) - {saved, folder / INDEX_RECORD, folder / VECTORS}
    for vectors in folder.glob(f"{VECTORS}/*.safetensors"):
        if vectors.name.partition("-")[0] not in current:
            replaced.add(vectors)
    for each in replaced:
        with suppress(OSError):
            each.unlink()
    return saved


def _is_sound(draft: Path) -> bool:
    if not (draft.is_file() and draft.stat().st_size):
        return False
    with suppress(sqlite3.Error), closing(Index(draft)) as index:
        return index.is_sound()
    return False


def _start(draft: Path, earlier: Path | None) -> None:
    for leftover in draft.parent.glob(f"{draft.name}*"):  # With SQLite's journal.
        leftover.unlink()
    store.make_file(draft)
    if earlier:
        shutil.copyfile(earlier, draft)


def _listed(folder: Path) -> dict[str, str] | None:
    """The paths of the files whose text may be in the folder, by their names in the index."""
    record = Entry(kinds.COLLECTIONS, folder / INDEX_RECORD).load()
    return dict(record["files"]) if record else None


def _list(folder: Path, paths: dict[str, str]) -> None:
    if _listed(folder) != paths:
        Entry(kinds.COLLECTIONS, folder / INDEX_RECORD).save({"files": paths})


def forget_missing() -> bool:
    """Clears every saved index of the files that no longer exist. Says whether there were any."""
    folders = store.paths_of(kinds.COLLECTIONS)
    changed = [folder for folder in folders if forget_missing_in(folder)]
    return bool(changed)


def forget_missing_in(folder: Path) -> bool:
    """An index that is being written is left to its writer, who calls this afterwards."""
    with suppress(ItivizError, OSError):
        if _holds_missing(folder):
            return locks.if_free(folder.name, partial(_clear_missing, folder))
    return False


def _holds_missing(folder: Path) -> bool:
    paths = _listed(folder)
    if paths is None:  # Then nothing says whose text is there.
        return any(path.name != OLD_INDEX_NAMES for path in folder.iterdir())
    return any(map(documents.is_gone, paths.values()))


def _clear_missing(folder: Path) -> None:
    paths = _listed(folder) or {}
    present = {name: path for name, path in paths.items() if not documents.is_gone(path)}
    if not present:
        store.remove(folder)
        return
    _rewritten(folder, lambda index: _drop(index, sorted(index.digests().keys() - present.keys())))
    _list(folder, present)
