"""Finds the header of a sheet, and gives its columns the names that itiviz knows them by.

A column's title is its header cell as the file has it, such as "Correct Answers". Its name is that
in snake case, or what the user maps it to, as with `--column question=Prompt`. A `Line` is a row's
number with its cells. The "reader" is the calling code, which needs certain columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import multimode

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import column_name, is_blank, tidy
from itiviz.data.files.formats import Line, Sheet

SEARCHED_LINES = 30  # The header must be among this many filled lines.

ColumnTest = Callable[[Collection[str]], bool]
"""Says whether a reader can work with columns of these names."""


@dataclass(frozen=True)
class ColumnNamer:
    """Names a header's columns, and says whether they are the ones that the reader `accepts`.

    `mapped` holds the user's choices, as {our name: the file's title or letter}.
    """

    accepts: ColumnTest
    mapped: Mapping[str, str]

    def names(self, header: Sequence[object], *, by_position: bool = True) -> list[str]:
        """Each column's name. With `by_position`, a mapping may also give a letter or a number.

        If the user maps `question` to another column, a column titled "question" gets no name.
        """
        file_names = [column_name(cell) for cell in header]
        names = ["" if name in self.mapped else name for name in file_names]
        for ours, theirs in self.mapped.items():
            wanted = column_name(theirs)
            indices = [i for i, name in enumerate(file_names) if wanted and name == wanted]
            if not indices and by_position:
                indices = [_column_index(wanted)]
            for index in indices:
                if 0 <= index < len(names):
                    names[index] = ours
        return names

    def fits(self, header: Sequence[object], *, by_position: bool = True) -> bool:
        """Whether this header gives the reader its columns, and has every mapped one."""
        names = set(self.names(header, by_position=by_position))
        has_mapped = all(ours in names for ours, theirs in self.mapped.items() if theirs)
        return self.accepts(names) and has_mapped


def _column_index(name: str) -> int:
    """The index of a column that is named as `c`, `column_c` or `3`, or else −1."""
    match = re.fullmatch(r"(?:column_)?([a-z]{1,3}|\d{1,5})", name)
    if not match:
        return -1
    if match[1].isdecimal():
        return int(match[1]) - 1
    number = 0
    for letter in match[1]:  # The letters are digits in base 26, with a = 1, so "aa" is 27.
        number = 26 * number + ord(letter) - ord("a") + 1
    return number - 1


def _column_letters(index: int) -> str:
    """A column's letters in a spreadsheet: A for 0, Z for 25, AA for 26."""
    if index < 0:
        return ""
    return _column_letters(index // 26 - 1) + chr(ord("A") + index % 26)


def titles(header: Sequence[object]) -> list[str]:
    """What the user can call each column. A blank or repeated title is replaced by the letter."""
    names = [column_name(cell) for cell in header]
    counts = Counter(names)
    column_titles = []
    for index, name in enumerate(names):
        if name and counts[name] == 1:
            column_titles.append(tidy(str(header[index])[:200]))
        else:
            column_titles.append(f"Column {_column_letters(index)}")
    return column_titles


def first_lines(sheet: Sheet, header_row: int | None) -> list[Line]:
    """A sheet's first SEARCHED_LINES filled lines, or more if needed to pass `header_row`."""
    lines: list[Line] = []
    with suppress(ItivizError):  # The wrong delimiter can leave a quotation mark open.
        for number, cells in sheet.lines():
            if not is_blank(cells):
                lines.append((number, cells))
            if len(lines) >= SEARCHED_LINES and number > (header_row or 0):
                break
    return lines


def likeness_to_table(lines: list[Line]) -> int:
    """How many lines have the commonest number of cells, or 0 if that is a single cell.

    The right delimiter scores highest, since commas within texts would cut the lines unevenly.
    """
    if not lines:
        return 0
    width, count = Counter(len(cells) for _, cells in lines).most_common(1)[0]
    return count if width > 1 else 0


def likely_header(lines: list[Line]) -> Line | None:
    """The first line that has over half as many filled cells as the usual line.

    That skips a heading above the table, which fills only a cell or two.
    """
    filled_counts = [sum(not is_blank([cell]) for cell in cells) for _, cells in lines]
    usual_count = max(multimode(filled_counts), default=1)
    for (number, cells), count in zip(lines, filled_counts, strict=True):
        if is_blank(cells[:1]):
            count += 1  # pandas leaves the title of its index column blank.
        if 2 * count > usual_count:
            return number, cells
    return None


def is_data(line: Line, lines: list[Line]) -> bool:
    """Whether a line that might be the header is a row of data.

    Labels and questions come again further down their columns, and a header's titles do not. So it
    is data if one of its values is repeated below it, or if a 0 has a 1 below it or the reverse.
    """
    line_number, line_cells = line
    values = [column_name(cell) for cell in line_cells]
    if values == [str(index) for index in range(len(values))]:
        return False  # pandas titles unnamed columns 0, 1, 2 and so on.
    for number, cells in lines:
        later_values = [column_name(cell) for cell in cells]
        is_repeated_header = later_values[: len(values)] == values
        if number <= line_number or is_repeated_header:
            continue
        for value, later in zip(values, later_values, strict=False):
            if value and (value == later or {value, later} == {"0", "1"}):
                return True
    return False
