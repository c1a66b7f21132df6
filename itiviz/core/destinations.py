"""Checks and writes the paths that a user names for output, such as an export or `--out`.

The `check_…` functions refuse a bad path before any long work starts. A path is bad if it cannot
be written, if it holds something that may not be replaced, or if it is among the work's inputs.
The writing functions are atomic: a file has either its old content or all of its new content.
"""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text

Location = str | os.PathLike[str]

# The files at the top of a model's folder that count as part of it: weights, config and tokenizer.
MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".model", ".txt", ".jinja")
# itiviz skips these weight files when it reads a folder of documents, so they may be written there.
_NEVER_DOCUMENTS = (".safetensors", ".gguf")
_OPEN_FILES = Path("/proc/self/fd")  # On Linux, this has a link for each open file descriptor.


def destination(path: Location) -> Path:
    """The user's path as an absolute one, with `~` expanded. A blank one is refused."""
    if not os.fspath(path).strip():
        raise ItivizError("Name a place to write to.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def _check_parent(path: Path) -> None:
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)):
        raise ItivizError(f"Cannot write {path}: {path.parent} is not a folder open to writing.")


def check_file(
    path: Path,
    *,
    overwrite: bool,
    inputs: Iterable[Location | None] = (),
    models: Iterable[Location | None] = (),
) -> None:
    """Refuse a file that would replace an input, or that the next run would read as one.

    `inputs` are the files and folders that the work reads, and `models` its model folders.
    A name that is not a path, such as a Hugging Face model id, is ignored. Any other file that
    exists is refused unless `overwrite` is set.
    """
    _check_parent(path)
    if os.path.isdir(path):
        raise ItivizError(f"{path} is a folder. Name a file.")
    sources = _existing_paths(inputs)
    model_folders = _existing_paths(models)
    real = Path(os.path.realpath(path))
    exists = os.path.isfile(path)
    if exists and any(_relative(real, source) for source in sources + model_folders):
        raise ItivizError(f"{path} is among the inputs. Write to another file.")
    if path.suffix.lower() not in _NEVER_DOCUMENTS:
        _check_outside_input_folders(path, sources)
    is_in_model_folder = any(_is_same_file(real.parent, folder) for folder in model_folders)
    if is_in_model_folder and real.suffix in MODEL_SUFFIXES:
        raise ItivizError(f"{path} would count among the model's files. Write it elsewhere.")
    if exists and not overwrite:
        raise ItivizError(
            f"{path} exists. Choose another name, or overwrite it.", flags="Give --force."
        )


def check_empty_folder(path: Path, inputs: Iterable[Location | None] = ()) -> None:
    """Refuse anything but a new or empty folder that is outside the work's `inputs`."""
    _check_parent(path)
    if os.path.isdir(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        raise ItivizError(f"Cannot write {path}: it is not a folder open to writing.")
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        raise ItivizError(f"{path} exists. Name a new or an empty folder.")
    _check_outside_input_folders(path, _existing_paths(inputs))


def check_space(path: Path, size: int) -> None:
    """Refuse a file of `size` bytes that its disk has no room for."""
    free = shutil.disk_usage(Path(os.path.realpath(path)).parent).free
    if size > free:
        raise ItivizError(
            f"Cannot write {path}: it needs {size_text(size)}, and {size_text(free)} is free there."
        )


def _existing_paths(names: Iterable[Location | None]) -> list[Path]:
    paths = [Path(os.path.expanduser(name)) for name in names if name]
    return [path for path in paths if os.path.exists(path)]


def _relative(path: Path, source: Path) -> Path | None:
    """`path` relative to `source`, or None if it is neither `source` itself nor inside it."""
    for place in (path, *path.parents):
        if place == source or _is_same_file(place, source):
            return path.relative_to(place)
    return None


def _is_same_file(one: Path, other: Path) -> bool:
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)


def _is_hidden(name: str) -> bool:
    """Whether itiviz skips this name when it reads a folder."""
    return name.startswith(".")


def _check_outside_input_folders(path: Path, sources: Iterable[Path]) -> None:
    """Refuse a path inside a folder that is read whole, where it would become an input."""
    real = Path(os.path.realpath(path))
    for folder in filter(os.path.isdir, sources):
        for place in _reachable_paths(folder):
            inside = _relative(real, place)
            if inside and not any(map(_is_hidden, inside.parts)):
                raise ItivizError(
                    f"{path} would be among the inputs, since all of the folder {folder} is read. "
                    "Write it outside that folder."
                )


def _reachable_paths(folder: Path) -> set[Path]:
    """The folder's real path, and every path that links lead to from there."""
    waiting = [Path(os.path.realpath(folder))]
    places = set(waiting)
    while waiting:
        targets = set(_link_targets(waiting.pop())) - places
        places |= targets
        waiting += targets
    return places


def _link_targets(folder: Path) -> Iterator[Path]:
    """The real paths of the visible symbolic links anywhere under a folder."""
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        for name in (*subfolders, *files):
            entry = os.path.join(parent, name)
            if os.path.islink(entry) and not _is_hidden(name):
                yield Path(os.path.realpath(entry))


def write_files(files: Mapping[Path, bytes]) -> None:
    """Write each content to its path, making the path's own folder if it is missing."""
    for path, content in files.items():
        try:
            path.parent.mkdir(exist_ok=True)
            _write(path, content)
        except OSError as error:
            raise ItivizError(f"Cannot write {path}: {error.strerror}.") from error


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Fill a new or an empty folder. It is left empty if any file cannot be written."""
    try:
        write_files({folder / name: content for name, content in files.items()})
    except BaseException:
        for name in files:
            with suppress(OSError):
                (folder / name).unlink()
        raise


def _write(path: Path, content: bytes) -> None:
    """Replace a file atomically. A pipe or a device cannot be replaced, so it is written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
    else:
        replace_file(Path(os.path.realpath(path)), content)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` when the block ends without error.

    A file that is replaced keeps its permissions.
    """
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


@contextmanager
def streaming(path: Path) -> Iterator[BinaryIO]:
    """Yield an open file, for content too large for memory. It replaces `path` when the block ends.

    On Linux it has no name until then, so a killed process leaves nothing. Elsewhere it has one
    fixed name, which the next write to `path` reuses. So two writes to `path` must not overlap.
    """
    real = Path(os.path.realpath(path))
    if real.exists() and not real.is_file():
        raise ItivizError(f"Cannot write {path}: it is not an ordinary file.")
    unfinished = real.with_name(f"{real.name}.itiviz-unfinished")
    try:
        unfinished.unlink(missing_ok=True)
        descriptor = _unnamed_file(real.parent)
        with open(unfinished if descriptor is None else descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
            if descriptor is not None:
                # This gives the file a name. `src_dir_fd` is ignored beside an absolute path, but
                # os.link follows the link in /proc only when it is given.
                os.link(_OPEN_FILES / str(descriptor), unfinished, src_dir_fd=descriptor)
        if real.exists():
            shutil.copymode(real, unfinished)
        unfinished.replace(real)
    except OSError as error:
        raise ItivizError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _unnamed_file(folder: Path) -> int | None:
    """Open a file that vanishes unless it is given a name. None where there are no such files."""
    if not (hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir()):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except OSError:
        return None
