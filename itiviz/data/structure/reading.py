"""One file, as the documents that it holds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data import uploads
from itiviz.data.files import formats, tables
from itiviz.data.files.cells import is_blank, tidy
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.unpacking import Packed, unpacked
from itiviz.data.structure import markup, sheets
from itiviz.data.structure.blocks import UNRANKED, Block

TEXT_SUFFIXES = (".txt", ".md", ".markdown")
_PACKED: dict[str, Packed] = {".pdf": "pdf", ".docx": "word"}
PROSE_SUFFIXES = (*_PACKED, ".html", ".htm", *TEXT_SUFFIXES)
SUFFIXES = (*PROSE_SUFFIXES, *tables.SUFFIXES)


LIBRARY_ORIGIN = "library, a model-written sample"
WIKIPEDIA_ORIGIN = "Wikipedia, CC BY-SA 4.0"


@dataclass(frozen=True)
class Document:
    """`origin` is its collection or file. One without `blocks` is plain text."""

    title: str
    text: str
    origin: str
    url: str = ""
    blocks: tuple[Block, ...] = ()


class Contents(NamedTuple):
    """`skipped` says what could not be read."""

    documents: list[Document]
    skipped: list[str]


def structured(blocks: list[Block], origin: str, title: str = "", url: str = "") -> Document:
    """Its title is its first heading, where that outranks the others or has no text of its own."""
    headings = [block for block in blocks if block.kind == "heading" and block.text]
    for first in headings[:1]:
        is_bare = blocks[:2] == headings[:2] and {h.level for h in headings} == {UNRANKED}
        if is_bare or (first in blocks[:3] and all(h.level > first.level for h in headings[1:])):
            title = title or first.text[:200]
    text = "\n\n".join(f"{block.names} {block.text}".strip() for block in blocks if block.text)
    return Document(title, text, origin, url, tuple(blocks))


def read_file(path: Path, mapping: FileMapping | None = None, origin: str = "") -> Contents:
    """A table with a `text` column is one document a row, and any other file is one."""
    formats.check_suffix(path, SUFFIXES)
    suffix, origin, notices = path.suffix.lower(), origin or encodable(path.name), []
    if suffix in tables.SUFFIXES:
        found = list(_of_table(path, origin, mapping or uploads.mapping_of(path)))
    elif suffix in _PACKED:
        blocks, notices = unpacked(path.name, formats.read_bytes(path), _PACKED[suffix])
        found = [structured([Block(**block) for block in blocks], origin)]
    else:
        found = [_of_markup(path, origin)]
    if not (found := [document for document in found if document.text.strip()]):
        message = f"{path.name} holds no text."
        if notices and suffix == ".pdf":
            message += " It is a scan: run it through text recognition (OCR) first."
        raise ItivizError(message)
    return Contents(found, [f"{origin}{notice}" for notice in notices])


def _of_markup(path: Path, origin: str) -> Document:
    text, suffix = formats.read_text(path), path.suffix.lower()
    try:
        if suffix not in TEXT_SUFFIXES:
            root = markup.parsed(text)
            title = tidy(root.findtext("head/title"))[:200]  # It often names the site as well.
            found = structured(markup.of_html(root), origin)
            return replace(found, title=title) if found.title.lower() in title.lower() else found
        blocks = markup.of_text(text) if suffix == ".txt" else markup.of_markdown(text)
    except ItivizError as error:
        raise ItivizError(f"{path.name}{error}") from error
    return structured(blocks, origin)


def has_text(columns: Collection[str]) -> bool:
    return "text" in columns


def _of_table(path: Path, origin: str, mapping: FileMapping) -> Iterator[Document]:
    table = tables.open_table(path, has_text, mapping)
    if table.fits or any(mapping.columns.values()):
        for row in table.records("(title, text)", mapping):
            yield Document(row.text("title"), row.lines("text"), origin, row.text("url"))
        return
    blocks: list[Block] = []
    names: Sequence[str | None] = (
        table.sheets if table.sheets and not mapping.sheet else [mapping.sheet]
    )
    for name in names:
        blocks += [Block("heading", name, 2)] if name and len(table.sheets) > 1 else []
        blocks += _of_sheet(path, replace(mapping, sheet=name))
    yield replace(structured(blocks, origin), title="")


def _of_sheet(path: Path, mapping: FileMapping) -> Iterator[Block]:
    table = tables.open_table(path, has_text, mapping)
    lines = [(n, list(map(tidy, cells))) for n, cells in table.lines() if not is_blank(cells)]
    if sum(len(cells) for _, cells in lines) > limits.TABLE_CELLS:
        raise ItivizError(f"{path.name} has a table of over {limits.TABLE_CELLS:,} cells.")
    if table.header is None:
        return sheets.blocks([(-1, table.titles), *lines], -1)
    return sheets.blocks(lines, mapping.header)
