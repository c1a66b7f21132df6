"""Reads a workbook of any format as the text that its cells display."""

import io

from itiviz.core.errors import ItivizError
from itiviz.data.structure import unread
from itiviz.data.structure.office import calc, excel, old_excel
from itiviz.data.structure.office.package import Package, check_not_encrypted
from itiviz.data.structure.visible_sheet import VisibleSheet

_ONLY_VALUES = " was read without its fonts, so any struck-out text in it is used as evidence."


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
    try:
        sheets, unread_parts = excel.read(file, package)
    except (KeyError, IndexError, TypeError, ValueError):
        # openpyxl refuses some files that Excel opens, such as those with unusual styles.
        return excel.sheets_without_fonts(file), [_ONLY_VALUES]
    return sheets, unread.notices(unread_parts)
