"""A spreadsheet that people read, such as a price list: titles, and tables below each other."""

from collections.abc import Iterator, Sequence

from itiviz.data.structure import grids
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.grids import Cell


def blocks(lines: Sequence[tuple[int, list[str]]], header: int | None) -> Iterator[Block]:
    """Of the filled rows, with their numbers. `header` is the user's choice, and 0 for none.

    Otherwise the first row of several cells is one, and so is one without digits that follows a
    row with some and a blank.
    """
    grid, last, is_list = list[list[Cell]](), 0, all(sum(map(bool, t)) < 2 for _, t in lines)
    has_digits = False
    for number, texts in lines:
        filled, follows_gap, last = [*filter(None, texts)], number - last > 1, number
        is_wordy = len(filled) > 1 and not any(map(str.isdigit, "".join(filled)))
        starts_table = (
            (follows_gap and is_wordy and has_digits)
            if grid
            else len(filled) > 1 and header is None
        )
        has_digits = len(filled) > 1 and not is_wordy
        if number == header or (starts_table and header != 0):
            yield from grids.cells(grid)
            grid = [[Cell(text, True) for text in texts]]
        elif grid or (header == 0 and len(filled) > 1):
            grid.append(list(map(Cell, texts)))
        else:
            is_title = number == lines[0][0] and not is_list
            yield Block("heading" if is_title else "text", " ".join(filled), 3 * is_title)
    yield from grids.cells(grid)
