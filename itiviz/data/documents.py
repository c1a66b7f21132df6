"""Finding the documents to draw evidence from: a file, a folder or the built-in library."""

import os
import stat
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itiviz.cache import store
from itiviz.cache.digests import file_digest
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import DamagedFileError, ItivizError, encodable
from itiviz.data import uploads
from itiviz.data.catalog import BUILTIN
from itiviz.data.files.mapping import FileMapping
from itiviz.data.structure.reading import SUFFIXES, Contents, Document, read_file

LIBRARY = BUILTIN / "library"
_NAMED = 5


class _Walk(NamedTuple):
    """`closed` and `looping` have a message for each folder that was not entered."""

    files: list[Path]
    closed: list[str]
    looping: list[str]


def files_under(path: Location) -> tuple[list[Path], list[str]]:
    """The file itself or a folder's files, and a message for each folder that cannot be read.

    Hidden ones are left out, such as macOS's `._` twins, and so are Word's `~$` locks.
    """
    files, closed, _ = _walk(path)
    return files, closed


def _walk(path: Location) -> _Walk:
    """Linked folders are followed, last, and each folder is entered once. The cache never is."""
    name = os.path.expanduser(path)
    if not os.path.isdir(name):
        uploads.check_present(name)
        if not os.path.isfile(name):
            raise ItivizError(f"No file or folder {name!r}.")
        return _Walk([Path(name)], [], [])
    root = Path(os.path.realpath(name))
    entered = {Path(os.path.realpath(store.folder()))} - {root}
    files, errors, looping = list[Path](), list[OSError](), list[str]()
    tops = deque([name])
    while tops:
        for folder, inner, names in os.walk(tops.popleft(), onerror=errors.append):
            real = Path(os.path.realpath(folder))
            if real in root.parents:
                looping.append(encodable(f"{folder} is a link to a folder above it."))
            if real in root.parents or real in entered:
                inner.clear()
                continue
            entered.add(real)
            inner[:] = sorted(each for each in inner if not each.startswith("."))
            tops += filter(os.path.islink, (os.path.join(folder, each) for each in inner))
            files += (Path(folder, each) for each in names if not each.startswith((".", "~$")))
    closed = [encodable(f"Cannot read {each.filename}: {each.strerror}.") for each in errors]
    return _Walk(sorted(files), closed, looping)


def readable_under(path: Location) -> tuple[list[Path], list[str]]:
    """As `files_under`, with the files of other kinds named among the messages."""
    files, closed, looping = _walk(path)
    skipped = closed + looping
    if not is_folder(path):
        return files, skipped
    other = {file for file in files if file.suffix.lower() not in SUFFIXES or not file.is_file()}
    if names := sorted(encodable(file.name) for file in other):
        more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        skipped.append(f"Not a kind of file that is read: {', '.join(names[:_NAMED])}{more}.")
    return [file for file in files if file not in other], skipped


def is_folder(path: Location) -> bool:
    return os.path.isdir(os.path.expanduser(path))


def is_gone(file: Location) -> bool:
    """A file that may not be looked at could still be there."""
    try:
        return not stat.S_ISREG(os.stat(file).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def digests(files: Iterable[Path]) -> list[str | None]:
    """None for one that cannot be read, which reading it then reports."""

    def digest(file: Path) -> str | None:
        with suppress(OSError, DamagedFileError):
            file = uploads.original(file)
            return file_digest(file) if file.stat().st_size <= limits.FILE_BYTES else None
        return None

    return list(map(digest, files))


def check_unchanged(before: object, after: object) -> None:
    """Of the keys made before and after reading. What was read must be what is keyed."""
    if before != after:
        raise ItivizError("An input file changed while it was being read. Try again.")


def origin(path: Location, file: Path) -> str:
    """How quotes name one of `readable_under(path)`."""
    if path == LIBRARY:
        return "library, a model-written sample"
    if not is_folder(path):
        return encodable(file.name)
    return encodable(file.relative_to(os.path.expanduser(path)).as_posix())


def read_member(path: Location, file: Path) -> Contents:
    return read_file(file, origin=origin(path, file))


def read_documents(path: Location, mapping: FileMapping | None = None) -> Contents:
    """In a folder, a bad file is only skipped."""
    files, skipped = readable_under(path)
    if not is_folder(path):
        return read_file(files[0], mapping)
    documents: list[Document] = []
    for file in files:
        try:
            contents = read_member(path, file)
        except ItivizError as error:
            contents = Contents([], [str(error)])
        documents += contents.documents
        skipped += contents.skipped
    if not documents:
        raise no_text(path, skipped)
    return Contents(documents, skipped)


def no_text(path: Location, skipped: list[str]) -> ItivizError:
    return ItivizError(" ".join([f"{Path(path).name or path} holds no text.", *skipped[:_NAMED]]))
