"""Reads one file of any format as the documents that it holds."""

from collections.abc import Collection, Iterable, Iterator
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
from itiviz.data.structure import markup, sheets, ticks, unread
from itiviz.data.structure.blocks import UNRANKED, Block
from itiviz.data.structure.visible_sheet import VisibleSheet
from itiviz.data.structure.web import markdown, visible

# These formats are compressed, so they are read in a child process.
_PACKED: dict[str, Packed] = {
    ".pdf": "pdf",
    ".docx": "word",
    ".pptx": "slides",
    ".odt": "opendocument",
    ".odp": "opendocument",
}
_HTML_SUFFIXES = (".html", ".htm")
PROSE_SUFFIXES = (*_PACKED, *_HTML_SUFFIXES, ".txt", ".md", ".markdown", ".mdx")
SUFFIXES = (*PROSE_SUFFIXES, *tables.SUFFIXES)

LIBRARY_ORIGIN = "library, a model-written sample"
WIKIPEDIA_ORIGIN = "Wikipedia, CC BY-SA 4.0"

_MAX_TITLE_CHARACTERS = 200


@dataclass(frozen=True)
class Document:
    """A document. `origin` is its collection or file, and one without `blocks` is plain text."""

    title: str
    text: str
    origin: str
    url: str = ""
    blocks: tuple[Block, ...] = ()


class Contents(NamedTuple):
    """The documents of a file or a folder, and notices of what could not be read."""

    documents: list[Document]
    skipped: list[str]


def structured(blocks: list[Block], origin: str, title: str = "", url: str = "") -> Document:
    """Make a document of blocks. Unless a title is given, it is taken from the first heading."""
    blocks = list(ticks.worded(blocks))
    paragraphs = []
    for block in blocks:
        if block.text:
            paragraphs.append(" ".join(filter(None, (block.names, block.label, block.text))))
    return Document(title or _title(blocks), "\n\n".join(paragraphs), origin, url, tuple(blocks))


def _title(blocks: list[Block]) -> str:
    """Return the first heading, if it outranks the others or has no text of its own."""
    headings = [block for block in blocks if block.kind == "heading" and block.text]
    if not headings:
        return ""
    first, *others = headings
    outranks_others = first in blocks[:3] and all(other.level > first.level for other in others)
    are_unranked = all(heading.level == UNRANKED for heading in headings)
    has_no_text = are_unranked and blocks[:2] == headings[:2]
    is_title = (outranks_others and first.level <= UNRANKED) or has_no_text
    return first.text[:_MAX_TITLE_CHARACTERS] if is_title else ""


def read_file(path: Path, mapping: FileMapping | None = None, origin: str = "") -> Contents:
    """Read a file. A table with a `text` column is one document a row, and any other file is one.

    `mapping` says which sheet and columns of a table to read. `origin` is the name by which the
    file is cited, and is its own name by default.
    """
    formats.check_suffix(path, SUFFIXES)
    suffix = path.suffix.lower()
    origin = origin or encodable(path.name)
    if suffix in tables.SUFFIXES:
        documents, notices = _read_table(path, origin, mapping or uploads.mapping_of(path))
    elif suffix in _PACKED:
        blocks, notices = unpacked(path.name, formats.read_bytes(path), _PACKED[suffix])
        documents = [structured([Block(**block) for block in blocks], origin)]
    else:
        documents, notices = _read_markup(path, origin)

    documents = [document for document in documents if document.text.strip()]
    if documents:
        return Contents(documents, [f"{origin}{notice}" for notice in notices])
    if notices and suffix == ".pdf":
        causes = ["It is a scan: run it through text recognition (OCR) first."]
    else:
        causes = [f"It{notice}" for notice in notices]
    raise ItivizError(" ".join([f"{path.name} holds no text.", *causes]))


def _read_markup(path: Path, origin: str) -> tuple[list[Document], list[str]]:
    """Read HTML, Markdown or text. The notices are worded to follow the file's name."""
    suffix = path.suffix.lower()
    source = formats.read_html(path) if suffix in _HTML_SUFFIXES else formats.read_text(path)
    try:
        if suffix == ".txt":
            return [structured(markup.of_text(source), origin)], []
        if suffix not in _HTML_SUFFIXES:
            source = markdown.to_html(source, is_mdx=suffix == ".mdx")
        root = markup.parsed(source)
        page_title = tidy(root.findtext("head/title"))[:_MAX_TITLE_CHARACTERS]
        document = structured(markup.of_html(root), origin)
    except ItivizError as error:
        raise ItivizError(f"{path.name}{error}") from error
    if document.title.lower() in page_title.lower():  # A page's title often names the site too.
        document = replace(document, title=page_title)
    return [document], unread.notices(visible.unread_parts(root))


def has_text(columns: Collection[str]) -> bool:
    """Whether a table with these columns holds one document a row."""
    return "text" in columns


def _read_table(path: Path, origin: str, mapping: FileMapping) -> tuple[list[Document], list[str]]:
    """Read a CSV, Excel, JSON or Parquet file. The notices are worded to follow the file's name."""
    workbook: list[VisibleSheet] = []
    notices: list[str] = []
    if path.suffix.lower() in formats.WORKBOOKS:
        sheet_fields, notices = unpacked(path.name, formats.read_bytes(path), "spreadsheet")
        workbook = [VisibleSheet(**fields) for fields in sheet_fields]
        if not any(sheet.lines for sheet in workbook):
            return [_document_of_sheets(path, origin, workbook, mapping.header)], notices
    displayed = [formats.Sheet(sheet.lines.__iter__, sheet.name) for sheet in workbook]
    table = tables.open_table(path, has_text, mapping, displayed)

    if table.fits or any(mapping.columns.values()):
        return list(_documents_of_rows(table, origin, mapping)), notices
    if not workbook:
        workbook = [_as_sheet(table)]
    header = mapping.header if table.header is not None else 1
    if mapping.sheet:
        chosen = [sheet for sheet in workbook if sheet.name == table.sheet]
        return [_document_of_sheets(path, origin, chosen, header, len(table.sheets) > 1)], notices
    return [_document_of_sheets(path, origin, workbook, header, len(table.sheets) > 1)], notices


def _documents_of_rows(
    table: tables.Table, origin: str, mapping: FileMapping
) -> Iterator[Document]:
    for row in table.records("(title, text)", mapping):
        yield Document(row.text("title"), row.lines("text"), origin, row.text("url"))


def _as_sheet(table: tables.Table) -> VisibleSheet:
    """Lay out a CSV, JSON or Parquet file. The last two get their keys as a first row."""
    lines = [(number, cells) for number, cells in table.lines() if not is_blank(cells)]
    if table.header is None:
        lines = [(1, table.titles), *((number + 1, cells) for number, cells in lines)]
    return VisibleSheet("", [(number, [tidy(cell) for cell in cells]) for number, cells in lines])


def _document_of_sheets(
    path: Path,
    origin: str,
    workbook: Iterable[VisibleSheet],
    header: int | None,
    names_sheets: bool = False,
) -> Document:
    """Read the sheets cell by cell, perhaps each under its name."""
    blocks: list[Block] = []
    for sheet in workbook:
        width = max((len(cells) for _, cells in sheet.lines), default=0)
        if len(sheet.lines) * width > limits.TABLE_CELLS:
            raise ItivizError(f"{path.name} has a table of over {limits.TABLE_CELLS:,} cells.")
        if names_sheets and (sheet.lines or sheet.paragraphs):
            blocks.append(Block("heading", sheet.name, sheets.SHEET_LEVEL))
        blocks += sheets.blocks(sheet, header)
    return replace(structured(blocks, origin), title="")
