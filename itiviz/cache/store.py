"""The cache's folders, and writing to them. Every write is atomic."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from itiviz.core import destinations, settings
from itiviz.core.errors import DamagedFileError, ItivizError, first_line


class UnwritableError(ItivizError):
    """The cache is full or read-only. What only saves time can go on without it."""


def folder(*names: str) -> Path:
    return settings.cache_dir().joinpath(*names)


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


def write_bytes(path: Path, content: bytes) -> None:
    with writing():
        path.parent.mkdir(parents=True, exist_ok=True)
        destinations.replace_file(path, content)


def damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is missing or damaged. Build the study again to replace it.")
