"""Finds the titles, notes and tables on a sheet that people read, such as a price list.

1. Tables that stand side by side are parted at a blank column.
2. Each part is read from the top. Lone cells are titles or notes. The first row of several cells is
   a header, and so is a later one that follows a blank row and looks like a header.
3. Each table that is found in this way may have a neighbour too, so step 1 is tried on it again.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from itiviz.data.files.cells import tidy
from itiviz.data.structure import grids
from itiviz.data.structure.blocks import Block, is_title_like
from itiviz.data.structure.grids import Cell
from itiviz.data.structure.visible_sheet import VisibleSheet

SHEET_LEVEL = 2
"""The level of the heading that has a sheet's name."""

_TITLE_LEVEL = 3


class _Row(NamedTuple):
    """A row's number in the file, its position among the visible rows, and its cells.

    The cells that are bold have `is_header` set.
    """

    number: int
    position: int
    cells: list[Cell]

    @property
    def filled(self) -> list[Cell]:
        """Its cells that have text. A merged cell counts once."""
        return list(dict.fromkeys(cell for cell in self.cells if cell.text))

    @property
    def has_digits(self) -> bool:
        return any(grids.has_digit(cell.text) for cell in self.cells)


def blocks(sheet: VisibleSheet, header: int | None) -> Iterator[Block]:
    """Read a sheet. `header` is the header's row as the user gives it: 0 for none, or None."""
    rows = _rows(sheet)
    parts = _side_by_side(rows) if header is None else [rows]
    for part in parts:
        yield from _top_down(part, header, _TITLE_LEVEL)
    if sheet.paragraphs:
        yield Block("heading", "", _TITLE_LEVEL)
    for paragraph in sheet.paragraphs:
        yield Block("text", tidy(paragraph))


def _rows(sheet: VisibleSheet) -> list[_Row]:
    """Make rows of equal width without the hidden columns, in which a merged cell is one object."""
    width = max((len(texts) for _, texts in sheet.lines), default=0)
    bold_cells = {(row, column) for row, column in sheet.bold_cells}
    cells_by_row: dict[int, list[Cell]] = {}
    for number, texts in sheet.lines:
        cells = [Cell(tidy(text), (number - 1, i) in bold_cells) for i, text in enumerate(texts)]
        cells_by_row[number - 1] = cells + [Cell() for _ in range(width - len(texts))]
    for top, left, bottom, right in sheet.merges:
        covered_rows = [cells_by_row[row] for row in range(top, bottom) if row in cells_by_row]
        for cells in covered_rows:
            cells[left:right] = [covered_rows[0][left]] * len(cells[left:right])

    used = {i for cells in cells_by_row.values() for i, cell in enumerate(cells) if cell.text}
    hidden = set(sheet.hidden_columns)
    columns = [i for i in range(min(used, default=0), width) if i not in hidden]
    rows = []
    for row, cells in cells_by_row.items():
        position = row - bisect_left(sheet.hidden_rows, row)
        rows.append(_Row(row + 1, position, [cells[column] for column in columns]))
    return rows


def _side_by_side(rows: list[_Row]) -> list[list[_Row]]:
    """Step 1. Return the rows of each part, from left to right."""
    if not rows:
        return []
    width = len(rows[0].cells)
    starts = _starts_after_blank_columns(rows)
    parts = []
    for left, right in pairwise([0, *starts, width]):
        part = [row._replace(cells=row.cells[left:right]) for row in rows]
        parts.append([row for row in part if row.filled])
    return parts


def _starts_after_blank_columns(rows: list[_Row]) -> list[int]:
    """Return the first column of each further table. A blank column may also be just a spacer."""
    width = len(rows[0].cells)
    runs = groupby(range(width), key=lambda column: any(row.cells[column].text for row in rows))
    groups = [list(columns) for is_filled, columns in runs if is_filled]
    if not groups or len(groups[0]) < 2:  # A lone column on the left names the rows of the rest.
        return []
    first_rows = [row for row in rows if len(row.filled) > 1][:1]
    starts = []
    for columns in groups[1:]:
        is_table = len(columns) > 1 and grids.names_rows([row.cells for row in rows], columns[0])
        is_untitled = not any(row.cells[i].text for row in first_rows for i in columns)
        if is_table or is_untitled:
            starts.append(columns[0])
    return starts


def _top_down(rows: list[_Row], header: int | None, title_level: int) -> Iterator[Block]:
    """Step 2. The first lone cell is a title, unless all are lone cells, which makes a list."""
    is_list = all(len(row.filled) < 2 for row in rows)
    has_title = False
    for index, (lone_rows, table_rows) in enumerate(_tables(rows, header)):
        for row in lone_rows:
            text = " ".join(cell.text for cell in row.filled)
            if row is rows[0] and not is_list:
                has_title = True
                yield Block("heading", text, title_level)
            elif row is lone_rows[-1] and table_rows and is_title_like(text) and index > 0:
                yield Block("heading", text, title_level + 1)
            else:
                yield Block("text", text)
        yield from _table_blocks(table_rows, header, title_level + 1)
        if index > 0:
            yield Block("heading", "", title_level + 1)
    if has_title:
        yield Block("heading", "", title_level)


def _tables(rows: list[_Row], header: int | None) -> Iterator[tuple[list[_Row], list[_Row]]]:
    """Yield the rows of each table, after the lone cells that are above it."""
    lone_rows: list[_Row] = []
    table_rows: list[_Row] = []
    for index, row in enumerate(rows):
        if not table_rows:
            is_first = row.number == header if header else len(row.filled) > 1
            (table_rows if is_first else lone_rows).append(row)
            continue
        following = rows[index + 1 : index + 2]
        end = None if header == 0 else _end_of_table(table_rows, row, following)
        if end is None:
            table_rows.append(row)
        else:
            yield lone_rows, table_rows[:end]
            lone_rows = table_rows[end:]
            table_rows = [row]
    yield lone_rows, table_rows


def _end_of_table(table_rows: list[_Row], row: _Row, following: list[_Row]) -> int | None:
    """If `row` is another table's header, return how many of the rows above belong to this one."""
    if len(row.filled) < 2 or not following:
        return None
    lone_rows = list(takewhile(lambda other: len(other.filled) < 2, reversed(table_rows)))
    last_full = len(table_rows) - len(lone_rows) - 1
    if last_full < 1:
        return None
    is_wordy_after_numbers = not row.has_digits and table_rows[last_full].has_digits
    is_bold = all(cell.is_header for cell in row.filled)
    if not is_wordy_after_numbers and not is_bold:
        return None
    # The table ends at the first blank row after its last full one, provided that there is one.
    candidates = [*table_rows[last_full:], row]
    gaps = [
        last_full + offset + 1
        for offset, (upper, lower) in enumerate(pairwise(candidates))
        if lower.position - upper.position > 1
    ]
    return gaps[0] if gaps else None


def _table_blocks(rows: list[_Row], header: int | None, title_level: int) -> Iterator[Block]:
    """Step 3. Read a table, or each of the tables into which it can be parted."""
    parts = _side_by_side(rows) if header is None else [rows]
    if len(parts) > 1:
        for part in parts:
            yield from _top_down(part, None, title_level)
    elif rows:
        grid = [row.cells for row in rows]
        if header != 0 and len(grid) > 2:
            grid[0] = _with_titles_spread(grid[0], grid[1])
        yield from grids.cells(_with_first_row_as_header(grid, has_header=header != 0))


def _with_titles_spread(upper: list[Cell], lower: list[Cell]) -> list[Cell]:
    """Spread each title over the blank cells to its right, if the row below is a header too.

    That is how a merged "Summer" above "Adult, Child" looks in CSV, or when it is only centred.
    """
    subtitles = [cell.text for cell in lower[1:] if cell.text]
    repeats = len(set(subtitles)) < len(subtitles) and not grids.has_digit("".join(subtitles))
    is_second_header = not lower[0].text or (not upper[0].text and repeats)
    if not is_second_header:
        return upper
    spread = upper[:2]
    for cell, below in zip(upper[2:], lower[2:], strict=True):
        spread.append(spread[-1] if below.text and not cell.text else cell)
    return spread


def _with_first_row_as_header(grid: list[list[Cell]], *, has_header: bool) -> list[list[Cell]]:
    """Set `is_header` on the first row and on no other. A merged cell stays one object."""
    copies: dict[Cell, Cell] = {}
    for index, row in enumerate(grid):
        is_header = has_header and index == 0
        for cell in row:
            if cell not in copies and (is_header or cell.is_header):
                copies[cell] = replace(cell, is_header=is_header)
    return [[copies.get(cell, cell) for cell in row] for row in grid]
