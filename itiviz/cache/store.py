"""Finding paths in the cache folder, and writing and deleting files there.

The cache has a subfolder for each `Kind` of thing that itiviz saves (see `kinds.py`). Every write
is atomic, and only the owner can read what is written.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from itiviz.cache import kinds, permissions
from itiviz.cache.kinds import Kind
from itiviz.core import destinations, settings
from itiviz.core.errors import DamagedFileError, ItivizError, first_line

_modes: dict[Path, int] = {}
"""For each cache that this process has made private, the mode that its folder then had."""


class UnwritableError(ItivizError):
    """The cache is full or read-only. Callers that cache only to save time ignore this error."""


def folder(*names: str) -> Path:
    """Return the cache's own folder, or a path within it.

    This creates nothing, but it does make an existing cache private to its owner.
    """
    root = settings.cache_dir()
    with suppress(OSError):
        _make_private(root)
    return root.joinpath(*names)


def path_of(kind: Kind, *names: str) -> Path:
    """Return a kind's folder, or a path within it."""
    return folder(kind.folder, *names)


def paths_of(kind: Kind) -> list[Path]:
    """List the files or folders of this kind that the cache holds."""
    return list(kinds.paths_in(folder(), kind))


def _make_private(root: Path) -> None:
    """Take away other users' access to a cache: on first use, and again if its mode is changed."""
    if _modes.get(root) != root.stat().st_mode:
        permissions.close_cache(root)
        _modes[root] = root.stat().st_mode


def folder_size(path: Path) -> int:
    """Return the bytes of all files under a folder."""
    size = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):  # A job may be renaming files meanwhile.
            if file.is_file():
                size += file.stat().st_size
    return size


@contextmanager
def writing() -> Iterator[None]:
    """Turn any OSError within the block into an UnwritableError."""
    try:
        yield
    except OSError as error:
        raise unwritable(error.strerror or first_line(error)) from error


def unwritable(cause: str) -> UnwritableError:
    return UnwritableError(
        f"Cannot write to the cache in {settings.cache_dir()}: {cause}. "
        "Fix that, or point ITIVIZ_CACHE at another folder."
    )


def damaged(path: Path) -> DamagedFileError:
    """Return the error for a bad file. A study is the saved result of `itiviz build`."""
    return DamagedFileError(f"{path} is missing or damaged. Build the study again to replace it.")


def make_folder(path: Path) -> None:
    """Make a folder and any missing ones above it. Only the owner can enter those that it makes."""
    with writing():
        if path.is_dir():
            return
        if not path.parent.exists() and path.parent != path:
            make_folder(path.parent)
        path.mkdir(permissions.FOLDER_MODE, exist_ok=True)


def make_file(path: Path) -> None:
    """Make an empty file for the owner alone. An existing file keeps its content."""
    make_folder(path.parent)
    with writing():
        path.touch(permissions.FILE_MODE)
        with suppress(OSError):  # Some file systems have no permissions.
            path.chmod(permissions.FILE_MODE)


def write_bytes(path: Path, content: bytes) -> None:
    """Write under a temporary name and then rename, so that no reader sees half a file."""
    with writing(), destinations.replacing(path) as temporary:
        make_file(temporary)
        temporary.write_bytes(content)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    with writing():
        # Another process that deletes the same files can interrupt rmtree, so try until it is gone.
        while path.is_symlink() or path.exists():
            with suppress(FileNotFoundError):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
