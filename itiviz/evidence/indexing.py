"""Reading a file or a folder of documents into a keyword index, and saving that in the cache.

Each path has a folder in the cache's `collections/`, which holds:

- `source.json`, the list of every file whose text may be there. It is written before the text is,
  so the text of a deleted document can always be found and removed.
- A draft of the index. It is brought up to date one file at a time, so a stopped one resumes.
- The finished index, whose name ends in its own digest. It is never changed, only replaced, so
  whoever has it open can go on.
- `vectors/`, the embeddings of each file.

A digest is a hash of a file's content. `root` is the file or folder that the user gave.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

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

VECTORS = "vectors"
INDEX_RECORD = "source.json"

# Stored in place of a digest. It matches no content, so the next update reads the file again.
_READ_AGAIN = "read again"
_READ_ATTEMPTS = 3
_DIGEST_LENGTH = 16


class DocumentFile(NamedTuple):
    """A file to index, with the digest of its content. That is None if it cannot be read."""

    path: Path
    digest: str | None


Files = dict[str, DocumentFile]  # By their names in the index.


def version_key() -> str:
    """Return what an index's file name starts with: a hash of the index format's version."""
    return kinds.COLLECTIONS.key()


def folder_of(path: Location) -> Path:
    """Return the folder in the cache that holds the index of a user's file or folder."""
    absolute_path = os.path.abspath(os.path.expanduser(path))
    return store.path_of(kinds.COLLECTIONS, fingerprint(absolute_path))


def describe_files(root: Location, paths: list[Path]) -> Files:
    """Hash each file, and name it by its path within `root`."""
    files = {}
    for path, digest in zip(paths, documents.digests(paths), strict=True):
        # `ascii` escapes a name that is not valid Unicode, which SQLite would refuse.
        name = ascii(os.path.relpath(path, os.path.expanduser(root)))
        files[name] = DocumentFile(path, digest)
    return files


def is_current(index: Index, files: Files) -> bool:
    return index.digests() == {name: file.digest for name, file in files.items()}


def finished_index(folder: Path) -> Path | None:
    """Return the folder's finished index, unless it is damaged or of another version."""
    for path in folder.glob(f"{version_key()}-*.sqlite"):
        with suppress(OSError):
            if path.stem.endswith(file_digest(path)[:_DIGEST_LENGTH]):
                return path
    return None


def vectors_key(name: str, digest: str | None) -> str:
    """Return what the file names of one document's embeddings start with."""
    return fingerprint(name, digest)


def save(root: Location, files: Files, progress: Progress) -> Path:
    """Bring the saved index up to date, and return its path. The caller holds the folder's lock."""
    folder = folder_of(root)
    paths = {name: os.path.abspath(file.path) for name, file in files.items()}
    earlier_paths = _load_file_list(folder)
    if earlier_paths is None:  # It is unknown which files the folder has text from, so empty it.
        store.remove(folder)
        earlier_paths = {}
    _save_file_list(folder, earlier_paths | paths)
    index_path = _replace_index(folder, lambda index: update(index, root, files, progress))
    _save_file_list(folder, paths)
    budget.count(folder)  # Toward the cache's size limit. This may delete older entries.
    return index_path


def update(index: Index, root: Location, files: Files, progress: Progress) -> None:
    """Make the index hold exactly these files. Only those that are new or changed are read."""
    indexed = index.digests()
    unchanged = {name for name in indexed if name in files and files[name].digest == indexed[name]}
    _remove_files(index, [name for name in indexed if name not in unchanged])
    to_read = [name for name in files if name not in unchanged]
    for done, name in enumerate(to_read):
        progress("Reading documents", done, len(to_read))
        digest, contents = _read_or_skip(root, files[name])
        index.add(name, digest, contents)


def _remove_files(index: Index, names: list[str]) -> None:
    for name in names:
        index.remove(name)
    if names:
        index.compact()


def _read_or_skip(root: Location, file: DocumentFile) -> tuple[str | None, Contents]:
    """Return the digest to record for a file, and its contents.

    If `root` is a folder, a file that cannot be read gets a note in place of its text. If `root` is
    that file itself, the error is raised.
    """
    digest, result = _read_consistently(root, file)
    if not isinstance(result, ItivizError):
        return digest, result
    if not documents.is_folder(root):
        raise result
    was_interrupted = isinstance(result, UnfinishedReadError)
    is_system_error = isinstance(result.__cause__, OSError)
    if digest and (was_interrupted or is_system_error):  # The next try may succeed.
        digest = _READ_AGAIN
    return digest, Contents(documents=[], skipped=[str(result)])


def _read_consistently(
    root: Location, file: DocumentFile
) -> tuple[str | None, Contents | ItivizError]:
    """Return a file's digest with its contents or its error. If it changed meanwhile, try again."""
    digest_before = file.digest
    for _ in range(_READ_ATTEMPTS):
        result: Contents | ItivizError
        try:
            result = documents.read_member(root, file.path)
        except ItivizError as error:
            result = error
        digest_after = documents.digests([file.path])[0]
        if digest_after == digest_before:
            return digest_after, result
        digest_before = digest_after
    message = f"{file.path.name} kept changing while it was read. Try again."
    return digest_before, UnfinishedReadError(message)


def _replace_index(folder: Path, change: Callable[[Index], None]) -> Path:
    """Apply `change` to a draft of the index, make that the finished one, and return its path."""
    draft = folder / f"{version_key()}.draft"
    try:
        with store.writing():
            is_resumed = _is_usable_draft(draft)
            if not is_resumed:
                _start_draft(draft, finished_index(folder))
            with closing(Index(draft)) as index:
                if is_resumed:
                    index.compact()  # An update that was stopped may have left removed text.
                change(index)
                digests = index.digests()
            index_digest = file_digest(draft)[:_DIGEST_LENGTH]
            index_path = draft.rename(folder / f"{version_key()}-{index_digest}.sqlite")
    except (sqlite3.Error, store.UnwritableError) as error:
        shutil.rmtree(folder, ignore_errors=True)  # It may hold a deleted document's text.
        raise store.unwritable(str(error.__cause__ or error)) from error
    _delete_outdated(folder, index_path, digests)
    return index_path


def _delete_outdated(folder: Path, index_path: Path, digests: dict[str, str | None]) -> None:
    """Delete older indexes, and the embeddings of files that the new index does not have."""
    outdated = set(folder.iterdir()) - {index_path, folder / INDEX_RECORD, folder / VECTORS}
    current_keys = {vectors_key(name, digest) for name, digest in digests.items()}
    for path in folder.glob(f"{VECTORS}/*.safetensors"):
        if path.name.split("-")[0] not in current_keys:
            outdated.add(path)
    for path in outdated:
        with suppress(OSError):
            path.unlink()


def _is_usable_draft(draft: Path) -> bool:
    if not draft.is_file() or draft.stat().st_size == 0:
        return False
    try:
        with closing(Index(draft)) as index:
            return index.is_sound()
    except sqlite3.Error:
        return False


def _start_draft(draft: Path, earlier_index: Path | None) -> None:
    """Create the draft, as a copy of the earlier index if there is one."""
    for leftover in draft.parent.glob(f"{draft.name}*"):  # The draft and SQLite's journal file.
        leftover.unlink()
    store.make_file(draft)
    if earlier_index:
        shutil.copyfile(earlier_index, draft)


def _load_file_list(folder: Path) -> dict[str, str] | None:
    """Return the paths of the files whose text may be in the folder, by their index names."""
    record = Entry(kinds.COLLECTIONS, folder / INDEX_RECORD).load()
    return dict(record["files"]) if record else None


def _save_file_list(folder: Path, paths: dict[str, str]) -> None:
    if _load_file_list(folder) != paths:
        Entry(kinds.COLLECTIONS, folder / INDEX_RECORD).save({"files": paths})


def forget_missing() -> bool:
    """Take the files that no longer exist out of every saved index. Return whether any was."""
    any_changed = False
    for folder in store.paths_of(kinds.COLLECTIONS):
        if forget_missing_in(folder):
            any_changed = True
    return any_changed


def forget_missing_in(folder: Path) -> bool:
    """Take the files that no longer exist out of one saved index. Return whether any was.

    An index that is being written is skipped. Its writer calls this afterwards.
    """
    with suppress(ItivizError, OSError):
        if _holds_missing_files(folder):
            return locks.if_free(folder.name, lambda: _remove_missing_files(folder))
    return False


def _holds_missing_files(folder: Path) -> bool:
    paths = _load_file_list(folder)
    if paths is None:
        # It is unknown which files the text came from, so any content counts as missing. The one
        # exception is a record of names that older versions of itiviz left.
        return any(path.name != OLD_INDEX_NAMES for path in folder.iterdir())
    return any(documents.is_gone(path) for path in paths.values())


def _remove_missing_files(folder: Path) -> None:
    paths = _load_file_list(folder) or {}
    present = {name: path for name, path in paths.items() if not documents.is_gone(path)}
    if not present:
        store.remove(folder)
        return

    def remove_others(index: Index) -> None:
        _remove_files(index, [name for name in index.digests() if name not in present])

    _replace_index(folder, remove_others)
    _save_file_list(folder, present)
