"""Finds the tables that have no ruled cells, by the wide gaps that line up in their rows."""

from collections.abc import Iterator, Sequence

from itiviz.data.structure.grids import Cell
from itiviz.data.structure.pdf.lines import Line
from itiviz.data.structure.pdf.page import Box, box_around, is_bold, text_of
from itiviz.data.structure.pdf.ruled import Table

Row = dict[int, list[Line]]
"""The lines of each cell, by the number of its column."""

_LINE_SPACING = 1.45  # In letter sizes. Lines that are further apart are not in one cell.


def with_unruled_tables(lines: list[Line]) -> Iterator[Line | Table]:
    """Yield the lines, with a table in place of each stretch that is one."""
    start = 0
    while start < len(lines):
        end = _table_end(lines, start)
        table = _table(lines[start:end])
        if table:
            yield table
        else:
            yield from lines[start:end]
        start = end


def _table_end(lines: list[Line], start: int) -> int:
    """Return the end of the lines that could be a table with its first row at `start`."""
    first = lines[start]
    end = start + 1
    if len(first.phrases) < 2 and not (end < len(lines) and _is_beside(first, lines[end])):
        return end
    columns = [phrase.box for phrase in first.phrases]
    for index in range(start + 1, len(lines)):
        above, line = lines[index - 1], lines[index]
        is_near = abs(line.box.top - above.box.top) < 6 * first.size or line.page != above.page
        is_new_header = line.is_bold and not above.is_bold and len(line.phrases) >= len(columns)
        if not is_near or is_new_header or line.role != "word" or line.size > 1.1 * first.size:
            break
        if len(line.phrases) == 1 and not _could_be_cell(line, columns):
            break
        for phrase in line.phrases:
            _widen(columns, phrase.box)
        if _column_of(line.phrases[-1].box, columns) > 0:
            end = index + 1
    return end


def _is_beside(first: Line, second: Line) -> bool:
    """Return whether two lines are side by side, as cells of different heights are."""
    is_level = abs(second.box.top - first.box.top) < 2 * first.size
    return is_level and second.box.left > first.box.right and first.role == "word"


def _could_be_cell(line: Line, columns: list[Box]) -> bool:
    if sum(column.shares_column(line.box) for column in columns) > 1:
        return False
    return _column_of(line.box, columns) > 0 or not line.text.endswith((".", ":"))


def _widen(columns: list[Box], box: Box) -> None:
    """Make room for a box in its column, or add a column. A box that spans two changes nothing."""
    touched = [index for index, column in enumerate(columns) if column.shares_column(box)]
    if not touched:
        columns.append(box)
        columns.sort()
    elif len(touched) == 1:
        columns[touched[0]] = box_around([columns[touched[0]], box])


def _column_of(box: Box, columns: Sequence[Box]) -> int:
    overlaps = [min(box.right, column.right) - max(box.left, column.left) for column in columns]
    return overlaps.index(max(overlaps))


def _table(lines: list[Line]) -> Table | None:
    if len(lines) < 2 or all(line.is_bold for line in lines):  # A heading can be stretched.
        return None
    columns = _columns(lines)
    rows = _rows(lines, columns)
    if sum(len(row) > 1 for row in rows) < 2:
        return None
    return [[_cell(row.get(column, [])) for column in range(len(columns))] for row in rows]


def _columns(lines: list[Line]) -> list[Box]:
    """Return the columns of the fullest line, widened by the others.

    A title can miss the cells below it, as one on the left does over figures on the right. So a
    line with a phrase for each column is matched to the columns in order.
    """
    fullest_first = sorted(lines, key=lambda line: len(line.phrases), reverse=True)
    columns = sorted(phrase.box for phrase in fullest_first[0].phrases)
    for line in fullest_first[1:]:
        boxes = sorted(phrase.box for phrase in line.phrases)
        places = [_column_of(box, columns) for box in boxes]
        if places == list(range(len(columns))):
            columns = [box_around(pair) for pair in zip(columns, boxes, strict=True)]
            continue
        for box in boxes:
            _widen(columns, box)
    return columns


def _rows(lines: list[Line], columns: list[Box]) -> list[Row]:
    """Start a row wherever the drawing goes back to an earlier column, or down to a new cell."""
    rows: list[Row] = []
    previous_column = len(columns)
    for line in lines:
        for phrase in line.phrases:
            column = _column_of(phrase.box, columns)
            cell_line = Line([phrase], line.page)
            if column < previous_column or _is_below_row(cell_line, rows[-1]):
                rows.append({})
            rows[-1].setdefault(column, []).append(cell_line)
            previous_column = column

    merged = rows[:1]
    for row in rows[1:]:
        if _continues(merged[-1], row):
            for column, cell_lines in row.items():
                merged[-1][column] += cell_lines
        else:
            merged.append(row)
    return merged


def _is_below_row(line: Line, row: Row) -> bool:
    lowest = max(cell_lines[-1].box.top for cell_lines in row.values())
    return line.box.top - lowest > _LINE_SPACING * line.size


def _continues(above: Row, row: Row) -> bool:
    """Return whether a row is only the next line of wrapped cells, drawn line by line."""
    if not row.keys() <= above.keys():
        return False
    firsts = [cell_lines[0] for cell_lines in row.values()]
    if any(_is_below_row(line, above) for line in firsts):
        return False
    return len(row) < len(above) and all(line.text[0].islower() for line in firsts)


def _cell(lines: list[Line]) -> Cell:
    if not lines:
        return Cell()
    words = [word for line in lines for word in line.words]
    return Cell(text_of(words).removesuffix(":"), is_bold(words), lines[0].page)
