"""Keeping what can be made again under ITIVIZ_CACHE_LIMIT.

1. Each write adds its size to a running total, which all processes share in one small file.
2. Only when that passes the limit are the folders measured.
3. The oldest entries then go, except those in use, until a fifth of the limit is free.
"""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itiviz.cache import layout, locks, store
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text

REMAKEABLE = ("calls", "collections", "digests", "downloads", "offload", "wikipedia")

_TRIMMED_SHARE = 0.8
_BLOCK_BYTES = 4_096  # A small file takes a whole block of the disk.


class _Entry(NamedTuple):
    """A file or folder that is removed whole. Entries sort from the oldest."""

    used: float
    size: int
    path: Path


def spent() -> int:
    """The bytes that count towards the limit."""
    return sum(entry.size for entry in _entries())


def describe(spent: int, limit: int) -> str:
    return (
        f"What can be made again takes {size_text(spent)} of at most {size_text(limit)} "
        "(ITIVIZ_CACHE_LIMIT). The oldest goes first."
    )


def count(path: Path) -> None:
    """Call it after writing a file or folder. It makes room where needed, and spares that one."""
    if not any(path.is_relative_to(settings.cache_dir() / name) for name in REMAKEABLE):
        return
    limit = settings.cache_limit()
    with suppress(store.UnwritableError, OSError), locks.locked("budget"):
        total = _running_total(limit) + _size(path)
        if total > limit:
            total = _trim(limit, spared=path)
        store.make_file(_ledger())
        _ledger().write_text(f"{limit} {total}")  # If this is cut short, the next write measures.


def mark_used(path: Path) -> None:
    """Makes an entry the newest."""
    with suppress(OSError):
        os.utime(path)


def _ledger() -> Path:
    return store.folder("locks", "budget.txt")


def _running_total(limit: int) -> float:
    """Infinite where it is unknown, or was counted under another limit."""
    with suppress(OSError, ValueError):
        counted_under, total = map(int, _ledger().read_text().split())
        if counted_under == limit:
            return total
    return math.inf


def _trim(limit: int, spared: Path) -> int:
    """Returns the new running total."""
    entries, target = sorted(_entries()), int(limit * _TRIMMED_SHARE)
    total = sum(entry.size for entry in entries)
    if total <= limit:
        return total
    for entry in entries:
        if total > target and not spared.is_relative_to(entry.path) and _evict(entry.path):
            total -= entry.size
    # What is in use can exceed the limit, and must not cause a scan at every write.
    return total if total <= limit else target


def _evict(path: Path) -> bool:
    """A reader does without a file that has gone. A folder is held by its name while in use."""
    try:
        if path.is_dir():
            with locks.removing(path.name, path.name):
                store.remove(path)
        else:
            store.remove(path)
    except ItivizError:
        return False
    return True


def _entries() -> list[_Entry]:
    found = []
    for name in REMAKEABLE:
        for path in layout.entries(store.folder(), name):
            with suppress(FileNotFoundError):
                found.append(_Entry(path.stat().st_mtime, _size(path), path))
    return found


def _size(path: Path) -> int:
    size = store.folder_size(path) if path.is_dir() else path.stat().st_size
    return math.ceil(size / _BLOCK_BYTES) * _BLOCK_BYTES
