"""Reads a workbook of any format as the text that its cells display."""

import io

from itiviz.core.errors import ItivizError
from itiviz.data.files.unpacking import sheet_values
from itiviz.data.structure import unread
from itiviz.data.structure.office import calc, excel, old_excel
from itiviz.data.structure.office.package import Package, check_not_encrypted
from itiviz.data.structure.visible_sheet import VisibleSheet

_NO_FONTS = " was read without its fonts, so any struck-out text in it is used as evidence."
_MAX_FORMATTED_CELLS = 800_000  # openpyxl needs about 600 bytes of memory for each.
_TOO_MANY_CELLS = (
    f" has over {_MAX_FORMATTED_CELLS:,} cells, so only their values were read: 15% is 0.15, and "
    "hidden or struck-out cells are used as evidence."
)


def read(file: io.BytesIO) -> tuple[list[VisibleSheet], list[str]]:
    """Return the visible sheets, and notices that follow the file's name."""
    if not file.getvalue():
        raise ItivizError(" is empty.")
    check_not_encrypted(file)
    if not file.getvalue().startswith(b"PK"):  # It is no ZIP archive, so it is an old .xls file.
        return old_excel.read(file), []
    package = Package(file)
    if "content.xml" in package.names:
        sheets, unread_parts = calc.read(package)
        return sheets, unread.notices(unread_parts)
    if _cell_count(package) > _MAX_FORMATTED_CELLS:
        return _sheets_of_values(file), [_TOO_MANY_CELLS]
    try:
        sheets, unread_parts = excel.read(file, package)
    except (KeyError, IndexError, TypeError, ValueError):
        # openpyxl refuses some files that Excel opens, such as those with unusual styles.
        return excel.sheets_without_fonts(file), [_NO_FONTS]
    return sheets, unread.notices(unread_parts)


def _cell_count(package: Package) -> int:
    parts = package.related(package.main_part(), "worksheet").values()
    return sum(package.read(part).count(b"<c ") for part in parts)


def _sheets_of_values(file: io.BytesIO) -> list[VisibleSheet]:
    file.seek(0)
    sheets = []
    for name, lines in sheet_values(file).items():
        texts = [(number, [str(value) for value in values]) for number, values in lines]
        sheets.append(VisibleSheet(name, texts))
    return sheets
