"""Documents to draw evidence from: files, folders and the built-in library."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache import keys
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, encodable, explaining_files
from itiviz.data import uploads
from itiviz.data.catalog import BUILTIN
from itiviz.data.files import formats, tables
from itiviz.data.files.mapping import FileMapping

TEXT_SUFFIXES = (".txt", ".md")
SUFFIXES = (*TEXT_SUFFIXES, *tables.SUFFIXES)
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.+\n)*?---\n")


@dataclass(frozen=True)
class Document:
    """`origin` names the collection or file that it came from."""

    title: str
    text: str
    origin: str
    url: str = ""

    @property
    def source(self) -> str:
        return f"{self.title} ({self.origin})" if self.title else self.origin


def library() -> list[Document]:
    paths = sorted((BUILTIN / "library").glob("*.jsonl"))
    origin = "library, a model-written sample"
    return [document for file in paths for document in _table(file, origin)]


def document_files(path: Location) -> list[Path]:
    """The file itself, or a folder's text files.

    Hidden ones are left out: macOS's binary `._` twins, an editor's checkpoints, a trash folder.
    """
    name = os.path.expanduser(path)
    if os.path.isdir(name):
        return sorted(_text_files(Path(name)))
    uploads.check_present(name)
    if not os.path.isfile(name):
        raise ItivizError(f"No file or folder {name!r}.")
    return [Path(name)]


def _text_files(folder: Path) -> Iterator[Path]:
    """A folder that cannot be read is an error, since its documents would be missed unseen."""
    with explaining_files():
        for path in (path for path in folder.iterdir() if not path.name.startswith(".")):
            if path.is_dir() and not path.is_symlink():
                yield from _text_files(path)
            elif path.suffix.lower() in TEXT_SUFFIXES and path.is_file():
                yield path


def digests(path: Location) -> dict[Path, str | None]:
    """Of `document_files`. None for one that cannot be read, which reading it then reports."""
    found: dict[Path, str | None] = dict.fromkeys(document_files(path))
    for file in found:
        with suppress(OSError):
            found[file] = keys.digest(file) if file.stat().st_size <= limits.FILE_BYTES else None
    return found


def check_unchanged(before: object, after: object) -> None:
    """Of the keys made before and after reading. What was read must be what is keyed."""
    if before != after:
        raise ItivizError("An input file changed while it was being read. Try again.")


def read_documents(path: Location, mapping: FileMapping | None = None) -> list[Document]:
    """A text file is one document, and a table one a row."""
    found = (document for file in document_files(path) for document in _file(file, mapping))
    if not (documents := [document for document in found if document.text.strip()]):
        raise ItivizError(f"{Path(path).name or path} holds no text.")
    return documents


def _file(path: Path, mapping: FileMapping | None) -> list[Document]:
    formats.check_suffix(path, SUFFIXES)
    if path.suffix.lower() in TEXT_SUFFIXES:
        text = _FRONT_MATTER.sub("", formats.read_text(path))
        heading = re.match(r"\s*#+ (.+)", text)
        return [Document(heading[1].strip() if heading else "", text, encodable(path.name))]
    return _table(path, encodable(path.name), mapping)


def has_text(columns: Collection[str]) -> bool:
    return "text" in columns


def _table(path: Path, origin: str, mapping: FileMapping | None = None) -> list[Document]:
    mapping = mapping or uploads.mapping_of(path)
    records = tables.open_table(path, has_text, mapping).records("(title, text)", mapping)
    return [Document(r.text("title"), r.lines("text"), origin, r.text("url")) for r in records]
