"""Reads an Excel workbook's cells as they are displayed: 0.15 as "15%", and 9 as "£9".

openpyxl reads the cells and their fonts, and xlfmt applies the number formats.
"""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from typing import Any

import anydoc
import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.cell.text import InlineFont
from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.worksheet.cell_range import CellRange
from xlfmt import format_value

from itiviz.data.structure import colours, formulas, ticks, unread
from itiviz.data.structure.office import drawings, tree
from itiviz.data.structure.office.package import RELATIONSHIP_ID, Package
from itiviz.data.structure.visible_sheet import SheetBuilder, VisibleSheet

# A program that is not a spreadsheet saves a formula without its result.
_UNSAVED_FORMULA = re.compile(rb'<c (?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# Excel shows these two in the order of the reader's country, so they get one that is unambiguous.
_LOCAL_FORMATS = {"mm-dd-yy": "d mmmm yyyy", "m/d/yy h:mm": "d mmmm yyyy h:mm"}
_PALETTE_SIZE = 64  # The indexes from here on stand for the colours of the system.
_FIELD_CODE = re.compile(r"&[A-Z]")  # In a footer, for the page's number or the sheet's name.


def read(file: io.BytesIO, package: Package) -> tuple[list[VisibleSheet], list[str]]:
    """Return the visible sheets, and the parts that cannot be read."""
    main = package.main_part()
    sheet_parts = package.related(main, "worksheet", "chartsheet")
    book = openpyxl.load_workbook(file, data_only=True, rich_text=True, keep_links=False)
    worksheets = {worksheet.title: worksheet for worksheet in book.worksheets}
    sheets = []
    unread_parts = []
    for entry in package.xml(main).iterfind("{*}sheets/{*}sheet"):
        if entry.get("state", "visible") != "visible":
            continue
        part = sheet_parts[entry.get(RELATIONSHIP_ID)]
        builder = SheetBuilder(entry.get("name"))
        unread_parts += _read_drawings(package, part, builder)
        if builder.name in worksheets:
            _read_cells(worksheets[builder.name], builder)
            builder.paragraphs += _headers_and_footers(worksheets[builder.name])
            sheets.append(builder.build())
    if not sheets:
        raise ValueError("it has no sheets")
    return sheets, unread_parts


def _read_cells(worksheet: Any, builder: SheetBuilder) -> None:
    """Give the builder a sheet's texts, its merged cells, and its hidden rows and columns."""
    for number, row in worksheet.row_dimensions.items():
        if row.hidden or row.height == 0:
            builder.hidden_rows.add(number - 1)
    for columns in worksheet.column_dimensions.values():
        if columns.hidden and columns.min:
            builder.hidden_columns.update(range(columns.min - 1, columns.max))
    for area in worksheet.merged_cells.ranges:
        builder.merge(area.min_row - 1, area.min_col - 1, area.size["rows"], area.size["columns"])
    # A table's style and a conditional format give cells colours that are not stored with them.
    restyled = [CellRange(table.ref) for table in worksheet.tables.values()]
    for rules in worksheet.conditional_formatting:
        restyled += rules.sqref.ranges
    for cell in _filled_cells(worksheet):
        font = cell.font
        text = _displayed(cell, font, _background(cell.fill))
        if not text and any(cell.coordinate in area for area in restyled):
            text = _displayed(cell, font, background=None)
        builder.add(cell.row - 1, cell.column - 1, text, is_bold=bool(font.b))


def _filled_cells(worksheet: Any) -> Iterator[Any]:
    """openpyxl's public `iter_rows` would create every blank cell up to the last formatted one."""
    return (cell for cell in worksheet._cells.values() if cell.value is not None)


def _background(fill: Any) -> str | None:
    if fill.fill_type is None:
        return "white"
    return _colour(fill.fgColor) if fill.fill_type == "solid" else None


def _colour(colour: Any) -> str | None:
    """Of a theme's colours, only the first two are known, since they hardly ever differ."""
    if colour is None or colour.tint:
        return None
    if colour.type == "theme":
        return {0: "white", 1: "black"}.get(colour.theme)
    if colour.type == "indexed" and 0 <= colour.indexed < _PALETTE_SIZE:
        return f"#{COLOR_INDEX[colour.indexed][-6:]}"
    return f"#{colour.rgb[-6:]}" if colour.type == "rgb" else None


def _displayed(cell: Any, font: Any, background: str | None) -> str:
    value = cell.value
    if isinstance(value, CellRichText):  # Its parts are strings, or texts with their own fonts.
        parts = [_as_drawn(str(part), getattr(part, "font", font), background) for part in value]
        return "".join(parts)
    return _as_drawn(_formatted(value, cell.number_format), font, background)


@lru_cache(maxsize=4_096, typed=True)
def _formatted(value: Any, number_format: str) -> str:
    if number_format == "General" and type(value) in (int, str):
        return str(value)  # A long number, such as a bar code, keeps all of its digits.
    if isinstance(value, timedelta):  # xlfmt takes a duration as Excel stores it, in days.
        value = value / timedelta(days=1)
    return str(format_value(value, _LOCAL_FORMATS.get(number_format, number_format)))


def _as_drawn(text: str, font: Any, background: str | None) -> str:
    if font.strike or colours.blends_in(_colour(font.color), background):
        return ""
    if font.vertAlign == "superscript":
        return formulas.raised(text)
    font_name = font.rFont if isinstance(font, InlineFont) else font.name
    return ticks.as_drawn(text, font_name)


def _headers_and_footers(worksheet: Any) -> list[str]:
    texts = []
    for margin in (worksheet.oddHeader, worksheet.oddFooter):
        texts += [margin.left.text, margin.center.text, margin.right.text]
    return [text for text in texts if text and not _FIELD_CODE.search(text)]


def _read_drawings(package: Package, sheet_part: str, builder: SheetBuilder) -> list[str]:
    """Give the builder a sheet's text boxes, and return the parts that cannot be read."""
    parts = [unread.UNSAVED_FORMULA for _ in _UNSAVED_FORMULA.finditer(package.read(sheet_part))]
    parts += [
        unread.OBJECT for _ in package.related(sheet_part, "oleObject", "package", "ctrlProp")
    ]
    for name in package.related(sheet_part, "drawing").values():
        drawing = package.xml(name)
        drawings.remove_hidden(drawing)
        parts += drawings.take_unread(drawing)
        for paragraph in drawing.iterfind(".//{*}txBody/{*}p"):
            if not drawings.is_stand_in(paragraph):
                runs = [run for run in paragraph.iter("{*}r") if not _is_struck(run)]
                builder.paragraphs.append("".join(run.findtext("{*}t", "") for run in runs))
    return parts


def _is_struck(run: Any) -> bool:
    return any(part.get("strike", "noStrike") != "noStrike" for part in run)


def sheets_without_fonts(file: io.BytesIO) -> list[VisibleSheet]:
    """Read a workbook with anydoc, which applies number formats and leaves out what is hidden."""
    sheets = []
    name = "Sheet"  # anydoc names the sheets only where there are several.
    for block in tree.document(file.getvalue(), "xlsx").blocks:
        if block.table is None:
            name = _plain_text([block])
            continue
        builder = SheetBuilder(name)
        for top, slots in enumerate(block.table.grid):
            for left, slot in enumerate(slots):
                if cell := slot.cell:
                    builder.add(top, left, _plain_text(cell.blocks))
                    builder.merge(top, left, cell.row_span, cell.col_span)
        sheets.append(builder.build())
    return sheets


def _plain_text(blocks: list[anydoc.Block]) -> str:
    lines = ["".join(inline.text or "\n" for inline in block.content or []) for block in blocks]
    return "\n".join(lines)
