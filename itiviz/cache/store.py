"""The cache's folders, and writing to them. Every write is atomic, and for its owner alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from itiviz.cache import permissions
from itiviz.core import destinations, settings
from itiviz.core.errors import DamagedFileError, ItivizError, first_line

_modes: dict[Path, int] = {}
"""Of the caches that this process has taken over."""


class UnwritableError(ItivizError):
    """The cache is full or read-only. What only saves time can go on without it."""


def folder(*names: str) -> Path:
    root = settings.cache_dir()
    with suppress(OSError):
        _take_over(root)
    return root.joinpath(*names)


def _take_over(root: Path) -> None:
    """On a process's first use of a cache, and again if its permissions are changed."""
    if _modes.get(root) != root.stat().st_mode:
        permissions.close_cache(root)
        _modes[root] = root.stat().st_mode


def folder_size(path: Path) -> int:
    """A job may be renaming files meanwhile."""
    size = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):
            size += file.stat().st_size if file.is_file() else 0
    return size


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(error.strerror or first_line(error)) from error


def unwritable(cause: str) -> UnwritableError:
    return UnwritableError(
        f"Cannot write to the cache in {settings.cache_dir()}: {cause}. "
        "Fix that, or point ITIVIZ_CACHE at another folder."
    )


def make_folder(path: Path) -> None:
    """With the missing folders above it. Only the owner can enter those that it makes."""
    with writing():
        if path.is_dir():
            return
        if not path.parent.exists() and path.parent != path:
            make_folder(path.parent)
        path.mkdir(permissions.FOLDER_MODE, exist_ok=True)


def make_file(path: Path) -> None:
    """An empty file for the owner alone, unless there is one."""
    make_folder(path.parent)
    with writing():
        path.touch(permissions.FILE_MODE)
        with suppress(OSError):  # Some file systems have no permissions.
            path.chmod(permissions.FILE_MODE)


def write_bytes(path: Path, content: bytes) -> None:
    with writing(), destinations.replacing(path) as temporary:
        make_file(temporary)
        temporary.write_bytes(content)


def remove(path: Path) -> None:
    """A file or a folder. Another process may have been quicker."""
    with writing():
        while path.is_symlink() or path.exists():
            with suppress(FileNotFoundError):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is missing or damaged. Build the study again to replace it.")
