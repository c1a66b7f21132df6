"""Listing and emptying the cache's "extras": the folders that a user may empty as a whole.

They hold such things as cached model replies, search indexes and uploaded files. `kinds.py`
describes each of the cache's folders with a `Kind`, and the extras are those that have a `title`.
Callers name an extra by its folder, such as "calls".
"""

from contextlib import suppress

from itiviz.cache import kinds, locks, memory, store
from itiviz.cache.kinds import Kind

_KINDS = {kind.folder: kind for kind in kinds.FOLDERS if kind.title}


def title(folder: str) -> str:
    """Return what users call a folder's content, such as "document indexes"."""
    return _KINDS[folder].title


def sizes() -> dict[str, int]:
    """Return the bytes in each folder."""
    return {folder: store.folder_size(store.path_of(kind)) for folder, kind in _KINDS.items()}


def remove(folder: str) -> None:
    """Empty a folder, unless running work uses it.

    For uploads use `backend.removal`, which also clears their text from the other folders.
    """
    if folder == kinds.CALLS.folder:  # Model replies about private documents are held in memory.
        memory.clear()
    kind = _KINDS[folder]
    if store.path_of(kind).exists():
        with locks.removing(folder, f"the {kind.title}"):
            empty(kind)


def empty(kind: Kind) -> None:
    """Delete itiviz's own files from a kind's folder, and the subfolders that this leaves empty."""
    paths = store.paths_of(kind)
    for path in paths:
        store.remove(path)
    subfolders = {path.parent for path in paths} - {store.path_of(kind)}
    for subfolder in subfolders:
        with suppress(OSError):  # The subfolder still holds a file that itiviz did not write.
            subfolder.rmdir()
