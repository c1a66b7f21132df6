"""Files in, records with normalised column names out."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import Any

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import uploads
from itiviz.data.files import formats
from itiviz.data.files.formats import Line, Sheet

SUFFIXES = (*formats.DELIMITED, *formats.WORKBOOKS, *formats.OBJECTS)
_HEADER_WITHIN_LINES = 30
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]"""
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum):?[\d\s.,%]*", re.IGNORECASE)

Recognises = Callable[[Collection[str]], bool]


class ColumnsError(ItivizError):
    """The file's columns are not known ones. `found` holds their names, for mapping."""

    def __init__(self, cause: str, found: Iterable[str]) -> None:
        self.found = tuple(found)
        super().__init__(f"{cause} It has: {', '.join(self.found)[:120]}")


@dataclass(frozen=True)
class Record:
    """One row of a file. `place` locates it in messages, as in "facts.csv, line 7"."""

    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, (list, dict)):
            raise ItivizError(f"{self.place}: '{column}' must be a single value.")
        return tidy(value)

    def lines(self, column: str) -> str:
        """As `text`, with its line breaks."""
        return self.text(column) and "\n".join(map(tidy, _as_text(self.cells[column]).splitlines()))

    def texts(self, column: str, separator: str = "||") -> list[str]:
        """A list, one as Python prints it, or a cell with the separator between its values."""
        parts = self.cells.get(column)
        if not isinstance(parts, list):
            printed = _printed_list(cell := self.text(column))
            parts = cell.split(separator) if printed is None else printed
        if any(isinstance(part, (list, dict)) for part in parts):
            raise ItivizError(f"{self.place}: '{column}' must be a list of texts.")
        return [text for part in parts if (text := _as_text(part).strip())]

    def required(self, column: str) -> str:
        if text := self.text(column):
            return text
        raise ItivizError(f"{self.place}: '{column}' is empty.")


def tidy(value: object) -> str:
    """A cell as text, with its white space folded."""
    return unicodedata.normalize("NFC", " ".join(_as_text(value).split()))


def _as_text(value: object) -> str:
    if value is None or value != value:  # NaN is how pandas writes a blank.
        return ""
    if isinstance(value, bytes):  # Some Parquet writers do not mark their strings as text.
        return value.decode(errors="replace")
    return str(value).encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.


def _printed_list(text: str) -> list[str] | None:
    """pandas writes a list to CSV with commas, and an array without."""
    with suppress(SyntaxError, ValueError):
        if re.fullmatch(rf"\[(?:(?:{_QUOTED}),? ?)*\]", text):
            return list(map(ast.literal_eval, re.findall(_QUOTED, text)))
    return None


def column_name(name: object) -> str:
    """`Correct Answers`, `correctAnswers` and `correct-answers:` are all `correct_answers`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", tidy(name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


@dataclass(frozen=True)
class _Header:
    """What a file's header must be. `mapping` goes from our column names to the file's."""

    file: str
    recognises: Recognises
    expected: str
    mapping: Mapping[str, str]

    def names(self, cells: Iterable[object]) -> list[str]:
        """A column whose name is mapped to another column loses its own."""
        ours = {column_name(theirs): name for name, theirs in self.mapping.items()}
        return [ours.get(n, "" if n in self.mapping else n) for n in map(column_name, cells)]

    def fits(self, cells: Iterable[object]) -> bool:
        return self.recognises(names := self.names(cells)) and set(self.mapping) <= set(names)

    def check_unambiguous(self, keys: Iterable[object]) -> None:
        """Keys that are not needed may come to one name, as `id` and `_id` do."""
        names = self.names(keys)
        for name in names:
            if names.count(name) > 1 and not self.recognises(set(names) - {name}):
                raise ItivizError(f"{self.file} has more than one column named '{name}'.")

    def refusal(self, cells: Iterable[object]) -> ColumnsError:
        found = list(filter(None, map(tidy, cells)))
        absent = [c for name, c in self.mapping.items() if name not in self.names(found)]
        cause = f"has no column {absent[0]!r}" if absent else f"needs the columns {self.expected}"
        return ColumnsError(f"{self.file} {cause}.", found)


def read_records(
    path: Path, recognises: Recognises, expected: str, columns: Mapping[str, str] | None = None
) -> list[Record]:
    """`recognises` tells the header from the lines above it; `expected` describes it to users.

    `columns` goes from our column names to the file's. By default a mapped copy's own hold.
    """
    formats.check_suffix(path, SUFFIXES)
    header = _Header(path.name, recognises, expected, columns or uploads.mapping_of(path))
    read = _of_objects if path.suffix.lower() in formats.OBJECTS else _of_grids
    if not (records := read(path, header)):
        raise ItivizError(f"{path.name} has no rows.")
    return records


def _is_blank(cells: Iterable[object]) -> bool:
    return not any(map(tidy, cells))


def _of_objects(path: Path, header: _Header) -> list[Record]:
    items = {at: item for at, item in formats.objects(path).items() if not _is_blank(item.values())}
    if not items:
        return []
    # The first record stands for the header, so it is given the keys that only its followers have.
    place, first = next(iter(items.items()))
    own = header.names(first)
    early = (key for item in islice(items.values(), _HEADER_WITHIN_LINES) for key in item)
    items[place] = first | {key: None for key in early if header.names([key])[0] not in own}
    if not header.fits(items[place]):
        raise header.refusal(items[place])
    header.check_unambiguous(items[place])
    names = {keys: header.names(keys) for keys in set(map(tuple, items.values()))}
    return [
        Record(f"{path.name}, {place}", dict(zip(names[tuple(item)], item.values(), strict=True)))
        for place, item in items.items()
    ]


def _of_grids(path: Path, header: _Header) -> list[Record]:
    """The sheet or delimiter is the one under which some early line is a known header."""
    sheets, unrecognised = dict[str, list[Record]](), []
    for grid in formats.grids(path):
        top = _up_to_header(grid, header)
        if top and header.fits(top[-1]):
            sheets[grid.sheet] = _below(grid, top[-1], header)
            if grid.delimiter:
                break
        else:
            unrecognised.append(top)
    if not sheets:
        top = max(unrecognised, key=_likeness_to_table, default=[])
        raise header.refusal(_likely_header(top))
    if len(filled := [name for name, records in sheets.items() if records]) > 1:
        raise ItivizError(
            f"{path.name} has data on the sheets {filled[0]!r} and {filled[1]!r}. "
            "Hide or remove all but one."
        )
    return sheets[filled[0]] if filled else []


def _up_to_header(grid: Sheet, header: _Header) -> list[list[Any]]:
    """Reads the grid's first lines, and stops after one that fits."""
    top = []
    with suppress(ItivizError):  # The wrong delimiter can leave a quotation mark open.
        for _, cells in islice(grid.lines, _HEADER_WITHIN_LINES):
            top.append(cells)
            if header.fits(cells):
                break
    return top


def _likeness_to_table(lines: list[list[Any]]) -> int:
    """How many lines are equally wide. Commas within the texts would cut them unevenly."""
    widths = Counter(len(cells) for cells in lines if not _is_blank(cells))
    return next((count for width, count in widths.most_common(1) if width > 1), 0)


def _likely_header(lines: list[list[Any]]) -> list[Any]:
    """The first that is as full as most lines are, which a title is not. Taking a later one would
    drop the rows above it. pandas leaves the first name blank.
    """
    filled = [sum(map(bool, map(tidy, cells))) for cells in lines]
    usual = max(multimode(filter(None, filled)), default=1)
    pairs = zip(lines, filled, strict=True)
    return next((cells for cells, n in pairs if n and n + _is_blank(cells[:1]) >= usual), [])


def _below(grid: Sheet, titles: list[Any], header: _Header) -> list[Record]:
    """The records in the rest of the grid, whose header line was `titles`."""
    names, where = header.names(titles), "line" if grid.delimiter else "row"
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ItivizError(f"{header.file} has more than one column named '{repeated[0]}'.")
    filled = (line for line in grid.lines if not _is_blank(line[1]))
    lines = list(islice(filled, limits.ROWS + _HEADER_WITHIN_LINES))
    if next(filled, None):
        raise ItivizError(f"{header.file} has too many rows; the limit is {limits.ROWS:,}.")
    # Where the last cell may be blank, a stray delimiter pushes nothing but that blank out.
    may_shift = any(len(cells) == len(names) and _is_blank(cells[-1:]) for _, cells in lines)
    if not header.recognises(names[:1]):  # Otherwise a line of one cell is a whole record.
        lines = _without_notes(lines)
    records, first_title = [], column_name(titles[0])
    for number, cells in _without_total(lines):
        place = f"{header.file}, {where} {number}"
        if not _is_blank(cells[len(names) :]) or (may_shift and len(cells) > len(names)):
            raise ItivizError(
                f"{place} has more cells than the header. "
                f"Quote text that contains {grid.delimiter!r}."
            )
        repeats_header = column_name(cells[0]) == first_title and header.names(cells) == names
        if not repeats_header:
            records.append(Record(place, dict(zip(names, cells + [""] * len(names), strict=False))))
    limits.check_rows(header.file, len(records))
    return records


def _without_notes(lines: list[Line]) -> list[Line]:
    """Notes are last lines of one cell, with a blank line between them and the data."""
    end = len(lines)
    while end and _is_blank(lines[end - 1][1][1:]):
        end -= 1
    has_notes = 0 < end < len(lines) and lines[end][0] - lines[end - 1][0] > 1
    return lines[:end] if has_notes else lines


def _without_total(lines: list[Line]) -> list[Line]:
    has_total = len(lines) > 1 and _TOTAL.fullmatch(" ".join(map(tidy, lines[-1][1])).strip())
    return lines[:-1] if has_total else lines
