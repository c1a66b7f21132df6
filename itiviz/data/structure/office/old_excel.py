"""Reads an .xls workbook's cells as they are displayed. xlrd reads the file, and its fonts."""

import io
from itertools import pairwise
from typing import Any

import xlrd
from xlfmt import format_value

from itiviz.core.errors import ItivizError
from itiviz.data.structure import formulas, ticks
from itiviz.data.structure.office.package import ENCRYPTED
from itiviz.data.structure.visible_sheet import SheetBuilder, VisibleSheet

_SUPERSCRIPT = 1  # Of a font's `escapement`.
_LOCAL_DATE = 14  # The id of the format that follows the reader's country.


def read(file: io.BytesIO) -> list[VisibleSheet]:
    """Return the visible sheets."""
    try:
        # xlrd logs to standard output by default, where the child process writes its result.
        book = xlrd.open_workbook(
            file_contents=file.getvalue(),
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise ItivizError(ENCRYPTED) from error
        raise
    return [_visible_sheet(sheet) for sheet in book.sheets() if sheet.visibility == 0]


def _visible_sheet(sheet: Any) -> VisibleSheet:
    builder = SheetBuilder(sheet.name)
    builder.hidden_rows = {row for row, info in sheet.rowinfo_map.items() if info.hidden}
    builder.hidden_columns = {column for column, info in sheet.colinfo_map.items() if info.hidden}
    for top, bottom, left, right in sheet.merged_cells:
        builder.merge(top, left, bottom - top, right - left)
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            if cell.value != "":
                font_index = sheet.book.xf_list[cell.xf_index].font_index
                font_changes = sheet.rich_text_runlist_map.get((row, column), [])
                text = _displayed(cell, [(0, font_index), *font_changes], sheet.book)
                builder.add(
                    row, column, text, is_bold=sheet.book.font_list[font_index].weight > 400
                )
    return builder.build()


def _displayed(cell: Any, fonts: list[tuple[int, int]], book: Any) -> str:
    """Write a cell. Each of `fonts` is a position in its text, and the font from there on."""
    text = _formatted(cell, book)
    shown = ""
    for (start, font_index), (end, _) in pairwise([*fonts, (len(text), 0)]):
        font = book.font_list[font_index]
        part = ticks.as_drawn(text[start:end], font.name)
        if not font.struck_out:
            shown += formulas.raised(part) if font.escapement == _SUPERSCRIPT else part
    return shown


def _formatted(cell: Any, book: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_TEXT:
        return str(cell.value)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, ""))
    format_id = book.xf_list[cell.xf_index].format_key
    number_format = book.format_map[format_id].format_str or "General"
    if format_id == _LOCAL_DATE:
        number_format = "d mmmm yyyy"
    if number_format.lower() == "general" and cell.value.is_integer():
        return str(int(cell.value))
    return str(format_value(cell.value, number_format, date1904=bool(book.datemode)))
