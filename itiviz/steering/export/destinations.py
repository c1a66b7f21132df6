"""Where exports go. A bad place is refused before the work starts, and nothing is overwritten."""

import os
from collections.abc import Mapping
from pathlib import Path

from itiviz.cache import store
from itiviz.core.errors import ItivizError


def destination(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path).strip():
        raise ItivizError("Name a place to write to.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def _check_parent(path: Path) -> None:
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)):
        raise ItivizError(f"Cannot write {path}: {path.parent} is not a folder open to writing.")


def check_file(path: Path, *, overwrite: bool) -> None:
    _check_parent(path)
    if os.path.isdir(path):
        raise ItivizError(f"{path} is a folder. Name a file.")
    if os.path.lexists(path) and not overwrite:
        raise ItivizError(f"{path} exists. Choose another name, or overwrite it (--force).")


def check_empty_folder(path: Path) -> None:
    _check_parent(path)
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise ItivizError(f"{path} exists. Name a new or an empty folder.")


def write_files(files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        try:
            path.parent.mkdir(exist_ok=True)
            _write(path, content)
        except OSError as error:
            raise ItivizError(f"Cannot write {path}: {error.strerror}.") from error


def _write(path: Path, content: bytes) -> None:
    """A file is replaced whole or not at all. A pipe or a device is written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
    else:
        store.replace_file(Path(os.path.realpath(path)), content)
