"""Reads an OpenDocument spreadsheet, which stores each cell's text just as it is displayed.

A row, a column or a cell can say that it is repeated, so positions have to be counted.
"""

from collections.abc import Iterable, Iterator
from itertools import product

from lxml.etree import _Element as Element

from itiviz.data.structure.office.opendocument_text import (
    DRAW,
    OFFICE,
    TABLE,
    TEXT,
    Styles,
    is_unseen,
    keep_visible,
)
from itiviz.data.structure.office.package import Package, remove, replace_with_text
from itiviz.data.structure.visible_sheet import SheetBuilder, VisibleSheet

_STYLE_NAME = f"{TABLE}style-name"
_DEFAULT_STYLE = f"{TABLE}default-cell-style-name"
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384


def read(package: Package) -> tuple[list[VisibleSheet], list[str]]:
    """Return the visible sheets, and the parts that cannot be read."""
    styles = Styles(package, "content.xml")
    sheets = []
    unread_parts = []
    for table in package.xml("content.xml").iterfind(f"{OFFICE}body/*/{TABLE}table"):
        if styles.properties("table", table.get(_STYLE_NAME)).get("display") == "false":
            continue
        unread_parts += keep_visible(table, package, styles)
        builder = SheetBuilder(table.get(f"{TABLE}name", ""))
        _take_text_boxes(table, builder)
        _read_cells(table, styles, builder)
        sheets.append(builder.build())
    return sheets, unread_parts


def _take_text_boxes(table: Element, builder: SheetBuilder) -> None:
    """Give the builder the text of the shapes, which must not count as that of their cells."""
    for space in list(table.iter(f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break")):
        replace_with_text(space, " ")
    shapes = list(table.iter(f"{DRAW}*"))
    builder.paragraphs += [_text(shape) for shape in shapes]
    remove(shapes)


def _text(element: Element) -> str:
    paragraphs = element.iterchildren(f"{TEXT}p")
    return "\n".join("".join(paragraph.itertext()) for paragraph in paragraphs)


def _positions(
    elements: Iterable[Element], repeat_attribute: str, limit: int
) -> Iterator[tuple[Element, range]]:
    """Yield each element with the rows or columns that it stands for."""
    start = 0
    for element in elements:
        end = min(limit, start + int(element.get(TABLE + repeat_attribute, 1)))
        yield element, range(start, end)
        start = end


def _is_hidden(row_or_column: Element) -> bool:
    return row_or_column.get(f"{TABLE}visibility") in ("collapse", "filter")


def _read_cells(table: Element, styles: Styles, builder: SheetBuilder) -> None:
    """Give the builder a sheet's texts, its merged cells, and its hidden rows and columns."""
    column_styles: dict[int, str | None] = {}
    column_elements = table.iter(f"{TABLE}table-column")
    for element, columns in _positions(column_elements, "number-columns-repeated", _MAX_COLUMNS):
        column_styles |= dict.fromkeys(columns, element.get(_DEFAULT_STYLE))
        if _is_hidden(element):
            builder.hidden_columns.update(columns)

    for row, rows in _positions(table.iter(f"{TABLE}table-row"), "number-rows-repeated", _MAX_ROWS):
        if _is_hidden(row):
            builder.hidden_rows.update(rows)
        for cell, columns in _positions(row, "number-columns-repeated", _MAX_COLUMNS):
            text = _text(cell)
            if not text or cell.tag != f"{TABLE}table-cell":  # It may lie under a merged cell.
                continue
            height = int(cell.get(f"{TABLE}number-rows-spanned", 1))
            width = int(cell.get(f"{TABLE}number-columns-spanned", 1))
            for top, left in product(rows, columns):
                style = cell.get(_STYLE_NAME) or row.get(_DEFAULT_STYLE) or column_styles.get(left)
                properties = styles.properties("table-cell", style)
                if not is_unseen(properties):
                    builder.add(top, left, text, is_bold=properties.get("font-weight") == "bold")
                    builder.merge(top, left, height, width)
