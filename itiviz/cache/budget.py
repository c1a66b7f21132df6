"""Keeping the cache under its size limit, ITIVIZ_CACHE_LIMIT.

The limit covers only files that merely save time, such as cached model replies and downloads. The
user's own work is never counted or deleted. A "kind" is one sort of cached file (see `kinds.py`).

1. Each write adds its size to a running total, which all processes share in one small file.
2. Only when that total passes the limit are the folders measured.
3. The oldest items are then deleted, except those in use, until a fifth of the limit is free.
"""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itiviz.cache import kinds, locks, store
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text

_LIMITED_KINDS = [kind for kind in kinds.FOLDERS if kind.is_remakeable]
_SHARE_AFTER_TRIMMING = 0.8
_BLOCK_BYTES = 4_096  # A small file takes a whole block of the disk.


class _Item(NamedTuple):
    """A file or folder that is deleted whole. Items sort from the oldest."""

    last_used: float
    size: int
    path: Path


def spent() -> int:
    """Return the bytes that count towards the limit."""
    return sum(item.size for item in _items())


def describe(spent: int, limit: int) -> str:
    """Return the sentences that tell the user how much of the limit is used."""
    return (
        f"What can be made again takes {size_text(spent)} of at most {size_text(limit)} "
        "(ITIVIZ_CACHE_LIMIT). The oldest goes first."
    )


def count(path: Path) -> None:
    """Count a file or folder that was just written, and delete older ones if room is needed."""
    root = settings.cache_dir()
    if not any(path.is_relative_to(root / kind.folder) for kind in _LIMITED_KINDS):
        return
    limit = settings.cache_limit()
    with suppress(store.UnwritableError, OSError), locks.locked("budget"):
        total = _running_total(limit) + _size(path)
        if total > limit:
            total = _trim(limit, spared=path)
        # This write is not atomic. If it is cut short, the next one measures the folders.
        store.make_file(_total_file())
        _total_file().write_text(f"{limit} {total}")


def mark_used(path: Path) -> None:
    """Make a file or folder the newest, so that it is deleted last."""
    with suppress(OSError):
        os.utime(path)


def _total_file() -> Path:
    return store.path_of(kinds.LOCKS, "budget.txt")


def _running_total(limit: int) -> float:
    """Return the saved total, or infinity if it is unknown or was counted under another limit."""
    with suppress(OSError, ValueError):
        saved_limit, total = _total_file().read_text().split()
        if int(saved_limit) == limit:
            return int(total)
    return math.inf


def _trim(limit: int, spared: Path) -> int:
    """Measure the folders, delete the oldest items if they pass the limit, and return the total.

    `spared` is the path that was just written. The item that holds it is not deleted.
    """
    items = sorted(_items())
    total = sum(item.size for item in items)
    if total <= limit:
        return total
    target = int(limit * _SHARE_AFTER_TRIMMING)
    for item in items:
        if total <= target:
            break
        if spared.is_relative_to(item.path):
            continue
        if _try_to_delete(item.path):
            total -= item.size
    if total > limit:
        # What remains cannot be deleted now. The true total would make every later write measure
        # the folders again, so a lower one is recorded.
        return target
    return total


def _try_to_delete(path: Path) -> bool:
    """Delete an item, and return whether that worked. A folder that is in use is not deleted.

    A single file needs no lock, as a reader that misses it computes it again.
    """
    try:
        if path.is_dir():
            with locks.removing(key=path.name, name=path.name):
                store.remove(path)
        else:
            store.remove(path)
    except ItivizError:
        return False
    return True


def _items() -> list[_Item]:
    items = []
    for kind in _LIMITED_KINDS:
        for path in store.paths_of(kind):
            with suppress(FileNotFoundError):
                items.append(_Item(path.stat().st_mtime, _size(path), path))
    return items


def _size(path: Path) -> int:
    size = store.folder_size(path) if path.is_dir() else path.stat().st_size
    return math.ceil(size / _BLOCK_BYTES) * _BLOCK_BYTES
