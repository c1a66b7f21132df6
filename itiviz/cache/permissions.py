"""Keeping a cache from everyone but its owner. What the system will not change stays as it is."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from itiviz.cache import layout

FOLDER_MODE, FILE_MODE = 0o700, 0o600

_OTHERS = stat.S_IRWXG | stat.S_IRWXO
_OWN_NAMES = {*layout.ENTRIES, layout.CONTACT, "README.md", ".DS_Store"}


def close_cache(root: Path) -> None:
    """Closes itiviz's own folders, and `root` itself unless it holds other things as well."""
    with suppress(OSError):
        is_for_everyone = root.stat().st_mode & stat.S_ISVTX  # As /tmp is.
        if not is_for_everyone and set(os.listdir(root)) <= _OWN_NAMES:
            _close(root.resolve())
    _close(root / layout.CONTACT)
    for name in layout.ENTRIES:
        with suppress(OSError):
            _close_folder(root, name)


def _close_folder(root: Path, name: str) -> None:
    """The folder itself goes last, so a closed one needs no second look."""
    folder = root / name
    if not folder.stat().st_mode & _OTHERS:
        return
    entries = list(layout.entries(root, name))
    for entry in entries:
        close_tree(entry)
    for inner in {parent for entry in entries for parent in entry.relative_to(folder).parents[:-1]}:
        _close(folder / inner)
    _close(folder.resolve())


def close_tree(path: Path) -> None:
    """For a folder that a library has written."""
    for inner in (*path.rglob("*"), path):
        _close(inner)


def _close(path: Path) -> None:
    """Gives no permission, so what was read-only stays so. A link's target is left alone."""
    with suppress(OSError):
        mode = path.lstat().st_mode
        if mode & _OTHERS and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~_OTHERS)
