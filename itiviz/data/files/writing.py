"""Writes a table of results as CSV or as an Excel workbook.

The cells hold text from users and models, so none may run as a formula when a spreadsheet opens it.
"""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from itiviz.core.errors import encodable

Rows = Sequence[Mapping[str, object]]
"""A table's rows. Each has the same columns, in the same order."""

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

# A text that starts with + or - is taken for a formula only if the rest has one of these patterns.
# So "+44 20 7946 0958" and "- milk, eggs", which call nothing and read nothing, stay unchanged.
_FORMULA = re.compile(
    r"""
    [=+*^&]                           # An operator, as in +1+1
    | [^\W\d][\w.]* \s* \(            # A name and a parenthesis, as in -SUM(1)
    | \|                              # A bar, which starts another program, as in +cmd|...
    | [\[\\]                          # A bracket or a backslash in a file's name, as in -[a.xlsx]b
    | ['\w]\s*!\s*[\w$']              # A sheet's name and "!", as in +Sheet!name
    | \#\$ | '\#                      # A "#" after a file's name, as in +'a.ods'#$Sheet.A1
    | ^[\s(@-]* \$?[a-z]{1,3}\$?\d+   # A cell's address at the start, as in -A1 or -($B$2)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The characters, mostly control codes, that XML forbids. A workbook is made of XML files.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EXCEL_CHARACTERS = 32_767  # The most that one cell holds.
_EXCEL_PRECISION = 10**15  # Excel keeps 15 significant digits of a number.


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def to_file(rows: Rows, path: Path) -> bytes:
    """The table as a workbook if the path ends in .xlsx, and otherwise as CSV."""
    return to_xlsx(rows) if is_workbook(path) else to_csv(rows)


def to_csv(rows: Rows) -> bytes:
    """The table as CSV. It has a byte order mark, without which Excel misreads UTF-8."""
    return "\ufeff".encode() + _csv([rows[0].keys()]) + csv_lines(rows)


def csv_lines(rows: Rows) -> bytes:
    """The rows as CSV without a header, to be appended to what `to_csv` gave."""
    return _csv(row.values() for row in rows)


def _csv(lines: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_escape_formula, cells) for cells in lines)
    return buffer.getvalue().encode(errors="replace")


def _escape_formula(value: object) -> object:
    """Put an apostrophe before a formula, so that a spreadsheet shows it and does not run it."""
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _is_formula(text: str) -> bool:
    text = unicodedata.normalize("NFKC", text).lstrip()  # Excel takes full-width signs too.
    if text.startswith(("+", "-")):
        after_sign = text[1:]
        return _FORMULA.search(after_sign) is not None
    return text.startswith(("=", "@")) and len(text) > 1


def to_xlsx(rows: Rows) -> bytes:
    """The table as a workbook. Text is stored as text, so a formula needs no apostrophe."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"  # The header stays in view while the rows scroll.
    lines: list[Iterable[object]] = [rows[0].keys(), *(row.values() for row in rows)]
    for values in lines:
        cells = [WriteOnlyCell(sheet, _excel_value(value)) for value in values]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # A string. Otherwise openpyxl would take "=1" for a formula.
        sheet.append(cells)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _excel_value(value: object) -> str | float | None:
    """A value as Excel can store it. A number that Excel would round, like a long id, is text."""
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int | float) and abs(value) < _EXCEL_PRECISION:
        return value
    text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", encodable(str(value)))
    if len(text) > _EXCEL_CHARACTERS:
        return text[: _EXCEL_CHARACTERS - 1] + "…"
    return text
