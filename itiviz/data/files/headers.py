"""Finding a sheet's header, and giving its columns our names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from statistics import multimode

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import column_name, is_blank, tidy
from itiviz.data.files.formats import Line, Sheet

WITHIN_LINES = 30
Recognises = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Naming:
    """`columns` goes from our column names to the file's. `recognises` says if names will do."""

    recognises: Recognises
    columns: Mapping[str, str]

    def names(self, cells: Sequence[object], *, by_place: bool = True) -> list[str]:
        """A column whose name is mapped to another column loses its own."""
        own = list(map(column_name, cells))
        names = ["" if name in self.columns else name for name in own]
        for ours, theirs in self.columns.items():
            wanted = column_name(theirs)
            places = [i for i, name in enumerate(own) if wanted and name == wanted]
            for i in places or ([_place(wanted)] if by_place else []):
                if 0 <= i < len(names):
                    names[i] = ours
        return names

    def fits(self, cells: Sequence[object], *, by_place: bool = True) -> bool:
        names = set(self.names(cells, by_place=by_place))
        return self.recognises(names) and all(k in names for k, v in self.columns.items() if v)


def _place(name: str) -> int:
    """The index of a column that is named as `C`, `Column C` or `3`, or else −1."""
    if not (match := re.fullmatch(r"(?:column_)?([a-z]{1,3}|\d{1,5})", name)):
        return -1
    if match[1].isdecimal():
        return int(match[1]) - 1
    return reduce(lambda total, letter: 26 * total + ord(letter) - ord("a") + 1, match[1], 0) - 1


def _letters(place: int) -> str:
    return "" if place < 0 else _letters(place // 26 - 1) + chr(ord("A") + place % 26)


def titles(cells: Sequence[object]) -> list[str]:
    """What the user can call each column. One with no name of its own goes by its letter."""
    names = list(map(column_name, cells))
    counts = Counter(names)
    return [
        tidy(str(cell)[:200]) if name and counts[name] == 1 else f"Column {_letters(i)}"
        for i, (cell, name) in enumerate(zip(cells, names, strict=True))
    ]


def first_lines(sheet: Sheet, header: int | None) -> list[Line]:
    """The filled ones among which a header is looked for."""
    top: list[Line] = []
    with suppress(ItivizError):  # The wrong delimiter can leave a quotation mark open.
        for line in sheet.lines():
            top += [] if is_blank(line[1]) else [line]
            if len(top) >= WITHIN_LINES and line[0] > (header or 0):
                break
    return top


def likeness_to_table(lines: list[Line]) -> int:
    """How many lines are equally wide. Commas within the texts would cut them unevenly."""
    widths = Counter(len(cells) for _, cells in lines)
    return next((count for width, count in widths.most_common(1) if width > 1), 0)


def likely_header(lines: list[Line]) -> Line | None:
    """The first that is over half as full as most lines are, which a title is not."""
    filled = [sum(not is_blank([cell]) for cell in cells) for _, cells in lines]
    usual = max(multimode(filled), default=1)
    pairs = zip(lines, filled, strict=True)  # pandas leaves the first name blank.
    return next((line for line, n in pairs if 2 * (n + is_blank(line[1][:1])) > usual), None)


def is_data(line: Line, lines: list[Line]) -> bool:
    """A header's names do not come again in their columns, as labels and questions do."""
    own = list(map(column_name, line[1]))
    below = (list(map(column_name, cells)) for number, cells in lines if number > line[0])
    numbered = own == list(map(str, range(len(own))))  # As pandas names columns.
    return not numbered and any(
        a and (a == b or {a, b} == {"0", "1"})
        for names in below
        if names[: len(own)] != own
        for a, b in zip(own, names, strict=False)
    )
