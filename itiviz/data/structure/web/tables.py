"""Reads an HTML table as a grid of cells."""

from lxml.html import HtmlElement

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.structure.grids import Cell
from itiviz.data.structure.web import text

_MAX_SPAN = 1_000


def rows(table: HtmlElement) -> list[HtmlElement]:
    """Return the table's own rows, without those of tables inside it."""
    return list(table.xpath("tr | *[self::thead or self::tbody or self::tfoot]/tr"))


def is_layout(table: HtmlElement) -> bool:
    """Whether the table only arranges text, as those of emails and old pages do."""
    table_rows = rows(table)
    if any(row.find("th") is not None for row in table_rows):
        return False
    if next(table.iterdescendants("table", "h1", "h2"), None) is not None:
        return True
    return len(table_rows) < 2 or all(len(row) < 2 for row in table_rows)


def grid(table: HtmlElement) -> list[list[Cell]]:
    """Lay out the cells. A merged cell is put in every place that it covers."""
    table_rows = rows(table)
    cells_by_column: list[dict[int, Cell]] = [{} for _ in table_rows]
    covered = 0
    for top, row in enumerate(table_rows):
        left = 0
        for element in row.iterchildren("td", "th"):
            while left in cells_by_column[top]:
                left += 1
            height = _span(element.get("rowspan", ""))
            width = _span(element.get("colspan", ""))
            covered += height * width
            if covered > limits.TABLE_CELLS:
                raise ItivizError(f" has a table of over {limits.TABLE_CELLS:,} cells.")
            cell = _cell(element, is_in_head=row.getparent().tag == "thead")
            for covered_row in cells_by_column[top : top + height]:
                covered_row.update(dict.fromkeys(range(left, left + width), cell))
    return [_with_gaps_filled(row) for row in cells_by_column]


def _cell(element: HtmlElement, *, is_in_head: bool) -> Cell:
    is_header = is_in_head or element.tag == "th" or text.is_bold([element])
    return Cell(text.of_element(element), is_header, text.page_within(element))


def _span(attribute: str) -> int:
    if not attribute.isdecimal():
        return 1
    return min(_MAX_SPAN, max(1, int(attribute[:9])))


def _with_gaps_filled(row: dict[int, Cell]) -> list[Cell]:
    width = max(row, default=-1) + 1
    return [row.get(column) or Cell() for column in range(width)]
