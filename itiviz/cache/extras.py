"""The cache's folders that a user can empty. Emptying one loses no study, result or run.

They are the kinds that have a `title` in the table of `kinds`, and go by their folders' names.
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
    if folder == kinds.CALLS.folder:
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
        with suppress(OSError):  # It holds something that is not ours.
            subfolder.rmdir()
