"""Finds and reads the documents against which itiviz checks what a question assumes.

They are one file, a folder, or the small built-in collection that is called the library. This
module only lists the files and says what was skipped. `data/structure` reads the text of each.
"""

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
from itiviz.data.structure.reading import LIBRARY_ORIGIN, SUFFIXES, Contents, Document, read_file

LIBRARY = BUILTIN / "library"
_MAX_NAMED = 5  # A message names at most this many skipped files.


class _Listing(NamedTuple):
    """A folder's files, and a message for each subfolder that is unreadable or is a loop."""

    files: list[Path]
    unreadable: list[str]
    loops: list[str]


def files_under(path: Location) -> tuple[list[Path], list[str]]:
    """The file itself or a folder's files, and a message for each folder that cannot be read."""
    listing = _list_files(path)
    return listing.files, listing.unreadable


def _list_files(path: Location) -> _Listing:
    """List a file, or all the files under a folder.

    Hidden files are left out, such as macOS's `._` files, and so are Word's `~$` locks. Links to
    folders are followed last, and each folder is entered once. itiviz's own cache folder is skipped
    unless it is `path` itself.
    """
    name = os.path.expanduser(path)
    if not os.path.isdir(name):
        uploads.check_present(name)  # A removed upload gets a clearer error than the one below.
        if not os.path.isfile(name):
            raise ItivizError(f"No file or folder {name!r}.")
        return _Listing([Path(name)], [], [])

    root = Path(os.path.realpath(name))
    visited = {Path(os.path.realpath(store.folder()))} - {root}
    files: list[Path] = []
    errors: list[OSError] = []
    loops: list[str] = []
    to_walk = deque([name])
    while to_walk:
        for folder, subfolders, file_names in os.walk(to_walk.popleft(), onerror=errors.append):
            real = Path(os.path.realpath(folder))
            if real in root.parents:
                loops.append(encodable(f"{folder} is a link to a folder above it."))
            if real in root.parents or real in visited:
                subfolders.clear()  # This stops os.walk from going deeper.
                continue
            visited.add(real)
            subfolders[:] = sorted(sub for sub in subfolders if not sub.startswith("."))
            paths = [os.path.join(folder, sub) for sub in subfolders]
            to_walk.extend(link for link in paths if os.path.islink(link))  # os.walk skips these.
            files += [Path(folder, file) for file in file_names if not file.startswith((".", "~$"))]
    unreadable = [encodable(f"Cannot read {error.filename}: {error.strerror}.") for error in errors]
    return _Listing(sorted(files), unreadable, loops)


def readable_under(path: Location) -> tuple[list[Path], list[str]]:
    """The files of a kind that itiviz reads, and messages about all that was skipped."""
    listing = _list_files(path)
    skipped = listing.unreadable + listing.loops
    if not is_folder(path):
        return listing.files, skipped
    readable, other_names = [], []
    for file in listing.files:
        if file.suffix.lower() in SUFFIXES and file.is_file():
            readable.append(file)
        else:
            other_names.append(encodable(file.name))
    if other_names:
        named = ", ".join(sorted(other_names)[:_MAX_NAMED])
        if len(other_names) > _MAX_NAMED:
            named += f" and {len(other_names) - _MAX_NAMED:,} more"
        skipped.append(f"Not a kind of file that is read: {named}.")
    return readable, skipped


def is_folder(path: Location) -> bool:
    return os.path.isdir(os.path.expanduser(path))


def is_gone(file: Location) -> bool:
    """Whether the file is known to be gone. A permission error does not show that it is."""
    try:
        return not stat.S_ISREG(os.stat(file).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def digests(files: Iterable[Path]) -> list[str | None]:
    """Each file's hash, or None if it is unreadable or too large.

    No error is raised here, since one that names the cause comes when the file is read.
    """
    return [_digest(file) for file in files]


def _digest(file: Path) -> str | None:
    with suppress(OSError, DamagedFileError):
        original = uploads.original(file)  # The path may be a placeholder for another file.
        if original.stat().st_size <= limits.FILE_BYTES:
            return file_digest(original)
    return None


def check_unchanged(before: object, after: object) -> None:
    """Raise if the inputs' hashes from before and after reading them differ.

    Results are cached under those hashes, so they would be stored as those of other content.
    """
    if before != after:
        raise ItivizError("An input file changed while it was being read. Try again.")


def origin(path: Location, file: Path) -> str:
    """The source name that is shown beside a quotation from a file found under `path`."""
    if path == LIBRARY:
        return LIBRARY_ORIGIN
    if not is_folder(path):
        return encodable(file.name)
    return encodable(file.relative_to(os.path.expanduser(path)).as_posix())


def read_member(path: Location, file: Path) -> Contents:
    """Read one of the files that were found under `path`."""
    return read_file(file, origin=origin(path, file))


def read_documents(path: Location, mapping: FileMapping | None = None) -> Contents:
    """Read a file, or every file under a folder. In a folder, a bad file is skipped with a message.

    `mapping` says which sheet and columns to read, where `path` is a single table.
    """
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
    """The error for a file or folder in which no document was found."""
    return ItivizError(
        " ".join([f"{Path(path).name or path} holds no text.", *skipped[:_MAX_NAMED]])
    )
