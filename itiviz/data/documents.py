"""Finding the documents to draw evidence from: a file, a folder or the built-in library."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from itiviz.cache import keys
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, encodable
from itiviz.data import uploads
from itiviz.data.catalog import BUILTIN
from itiviz.data.files.mapping import FileMapping
from itiviz.data.structure.reading import SUFFIXES, Contents, Document, read_file

LIBRARY = BUILTIN / "library"
_NAMED = 5


def files_under(path: Location) -> tuple[list[Path], list[str]]:
    """The file itself or a folder's files, and a message for each folder that cannot be read.

    Hidden ones are left out, such as macOS's `._` twins, and so are Word's `~$` locks.
    """
    if not os.path.isdir(name := os.path.expanduser(path)):
        uploads.check_present(name)
        if not os.path.isfile(name):
            raise ItivizError(f"No file or folder {name!r}.")
        return [Path(name)], []
    files, errors = list[Path](), list[OSError]()
    for folder, inner, names in os.walk(name, onerror=errors.append):
        inner[:] = (each for each in inner if not each.startswith("."))
        files += (Path(folder, each) for each in names if not each.startswith((".", "~$")))
    return sorted(files), [encodable(f"Cannot read {e.filename}: {e.strerror}.") for e in errors]


def readable_under(path: Location) -> tuple[list[Path], list[str]]:
    """As `files_under`, with the files of other kinds named among the messages."""
    files, skipped = files_under(path)
    if not is_folder(path):
        return files, skipped
    other = {file for file in files if file.suffix.lower() not in SUFFIXES or not file.is_file()}
    if names := sorted(encodable(file.name) for file in other):
        more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        skipped.append(f"Not a kind of file that is read: {', '.join(names[:_NAMED])}{more}.")
    return [file for file in files if file not in other], skipped


def is_folder(path: Location) -> bool:
    return os.path.isdir(os.path.expanduser(path))


def digests(files: Iterable[Path]) -> list[str | None]:
    """None for one that cannot be read, which reading it then reports."""

    def digest(file: Path) -> str | None:
        with suppress(OSError):
            return keys.digest(file) if file.stat().st_size <= limits.FILE_BYTES else None
        return None

    return list(map(digest, files))


def check_unchanged(before: object, after: object) -> None:
    """Of the keys made before and after reading. What was read must be what is keyed."""
    if before != after:
        raise ItivizError("An input file changed while it was being read. Try again.")


def read_member(path: Location, file: Path) -> Contents:
    """One of `readable_under(path)`. In a folder, a bad file is only skipped."""
    if not is_folder(path):
        return read_file(file)
    name = encodable(file.relative_to(os.path.expanduser(path)).as_posix())
    try:
        return read_file(
            file, origin="library, a model-written sample" if path == LIBRARY else name
        )
    except ItivizError as error:
        return Contents([], [str(error)])


def read_documents(path: Location, mapping: FileMapping | None = None) -> Contents:
    files, skipped = readable_under(path)
    if mapping and not is_folder(path):
        return read_file(files[0], mapping)
    read = [read_member(path, file) for file in files]
    documents: list[Document] = [document for each in read for document in each.documents]
    skipped += (note for each in read for note in each.skipped)
    if not documents:
        raise no_text(path, skipped)
    return Contents(documents, skipped)


def no_text(path: Location, skipped: list[str]) -> ItivizError:
    return ItivizError(" ".join([f"{Path(path).name or path} holds no text.", *skipped[:_NAMED]]))
