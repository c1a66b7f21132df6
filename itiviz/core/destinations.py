"""Where exports go. A bad place is refused before the work starts, and nothing is overwritten."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from itiviz.core.errors import ItivizError

Location = str | os.PathLike[str]


def destination(path: Location) -> Path:
    if not os.fspath(path).strip():
        raise ItivizError("Name a place to write to.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def _check_parent(path: Path) -> None:
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)):
        raise ItivizError(f"Cannot write {path}: {path.parent} is not a folder open to writing.")


def check_file(path: Path, *, overwrite: bool, inputs: Iterable[Location | None] = ()) -> None:
    """`inputs` are the files and folders that the work reads. Those are never overwritten."""
    _check_parent(path)
    if os.path.isdir(path):
        raise ItivizError(f"{path} is a folder. Name a file.")
    if not os.path.isfile(path):
        return
    places = path, *path.resolve().parents
    for name in filter(os.path.exists, (os.path.expanduser(each) for each in inputs if each)):
        if any(place.samefile(name) for place in places):
            raise ItivizError(f"{path} is among the inputs. Write to another file.")
    if not overwrite:
        raise ItivizError(
            f"{path} exists. Choose another name, or overwrite it.", flags="Give --force."
        )


def check_empty_folder(path: Path) -> None:
    _check_parent(path)
    if os.path.isdir(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        raise ItivizError(f"Cannot write {path}: it is not a folder open to writing.")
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
        replace_file(Path(os.path.realpath(path)), content)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write. The old content stays until the new is whole, and its permissions after."""
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        if path.exists():
            temporary.touch()
            shutil.copymode(path, temporary)
        yield temporary
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
