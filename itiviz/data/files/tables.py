"""Files in, records with our column names out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.files import formats, headers
from itiviz.data.files.cells import Record, column_name, is_blank, tidy
from itiviz.data.files.formats import Line, Sheet
from itiviz.data.files.headers import Naming, Recognises
from itiviz.data.files.mapping import FileMapping
from itiviz.data.uploads import mapping_of

SUFFIXES = (*formats.DELIMITED, *formats.WORKBOOKS, *formats.OBJECTS)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum):?[\d\s.,%]*", re.IGNORECASE)
_MAPPING = (
    "Name yours with --column, as in --column question=Prompt or --column question=A. For "
    "--evidence, --on or --train, give the path that `itiviz data FILE --column …` prints."
)


class ColumnsError(ItivizError):
    """The file's sheet or columns have to be named. `found` holds the columns' titles."""

    def __init__(self, cause: str, found: Iterable[str], flags: str = _MAPPING) -> None:
        self.found = tuple(found)
        super().__init__(f"{cause} It has: {', '.join(self.found)[:120]}.", flags=flags)


@dataclass(frozen=True)
class Table:
    """`titles` are the columns as the file has them, and `names` as we do.

    `header` is its row, 0 where there is none, and None in a file of objects. `top` has the first
    of its `lines`. `rivals` names other sheets whose columns would do as well.
    """

    file: str
    titles: list[str]
    names: list[str]
    fits: bool
    top: list[Line]
    lines: Callable[[], Iterator[Line]]
    read: Callable[[], list[Record]]
    header: int | None = None
    sheet: str = ""
    sheets: Sequence[str] = ()
    rivals: Sequence[str] = ()

    def title(self, name: str) -> str:
        """Of the column that has this key in a record's cells."""
        keys = _cell_keys(self.names)
        return self.titles[keys.index(name)] if name in keys else ""

    def records(self, expected: str, mapping: FileMapping) -> list[Record]:
        """`expected` describes the columns that would do."""
        if self.rivals:
            cause = f"{self.file} has data on the sheets {self.sheet!r} and {self.rivals[0]!r}."
            raise ColumnsError(f"{cause} Choose one.", self.sheets, "Give --sheet.")
        if not self.fits:
            absent = [c for name, c in mapping.columns.items() if c and name not in self.names]
            cause = f"has no column {absent[0]!r}" if absent else f"needs the columns {expected}"
            others = f" Its sheets are {', '.join(self.sheets)[:120]}." * (len(self.sheets) > 1)
            where = f"The sheet {self.sheet!r} of " * bool(others)
            flags = _MAPPING + f"{others} Choose one with --sheet." * bool(others)
            raise ColumnsError(f"{where}{self.file} {cause}.", self.titles, flags)
        if not (records := self.read()):
            raise ItivizError(f"{self.file} has no rows.")
        return records


def _cell_keys(names: Sequence[str]) -> list[str]:
    """A column with no name goes by its place, so that several such stay apart."""
    return [name or f"#{place}" for place, name in enumerate(names)]


def open_table(path: Path, recognises: Recognises, mapping: FileMapping) -> Table:
    """`recognises` tells the header from the lines above it, and its sheet from the others."""
    formats.check_suffix(path, SUFFIXES)
    naming, suffix = Naming(recognises, mapping.columns), path.suffix.lower()
    if mapping.sheet is not None and suffix not in formats.WORKBOOKS:
        raise ItivizError(f"{path.name} is not a workbook, so it has no sheets.")
    if suffix not in formats.OBJECTS:
        return _of_sheets(path.name, formats.sheets(path), naming, mapping)
    if mapping.header is not None:
        raise ItivizError(f"{path.name} names its columns in each item, so it has no header row.")
    return _of_objects(path.name, formats.objects(path), naming)


def read_records(path: Path, recognises: Recognises, expected: str) -> list[Record]:
    """Under a mapped copy's own mapping."""
    return open_table(path, recognises, mapping := mapping_of(path)).records(expected, mapping)


def _check_distinct(file: str, titles: list[str], names: list[str], needed: Recognises) -> None:
    """Columns that are not needed may come to one name, as `id` and `_id` do."""
    repeated = {name for name, count in Counter(names).items() if name and count > 1}
    if repeated and not needed(set(names) - repeated):
        name = next(name for name in names if name in repeated)
        raise ColumnsError(f"{file} has more than one column named '{name}'.", titles)


def _of_objects(file: str, objects: dict[str, dict[str, Any]], naming: Naming) -> Table:
    items = {place: item for place, item in objects.items() if not is_blank(item.values())}
    early = list(islice(items.values(), headers.WITHIN_LINES))
    if not early:
        raise ItivizError(f"{file} has no rows.")
    own = set(map(column_name, early[0]))
    later = {column_name(key): key for item in early for key in item}
    keys = [*early[0], *(key for name, key in later.items() if name not in own)]
    titles, names = headers.titles(keys), naming.names(keys)

    def read() -> list[Record]:
        _check_distinct(file, titles, names, naming.recognises)
        ours = dict(zip(map(column_name, keys), names, strict=True))
        name = cache(lambda key: ours.get(column_name(key), column_name(key)))
        return [
            Record(f"{file}, {place}", {name(key): value for key, value in item.items()})
            for place, item in items.items()
        ]

    def lines() -> Iterator[Line]:
        return ((n, list(map(item.get, keys))) for n, item in enumerate(items.values(), 1))

    top = list(islice(lines(), headers.WITHIN_LINES))
    return Table(file, titles, names, naming.fits(keys), top, lines, read)


def _of_sheets(file: str, sheets: list[Sheet], naming: Naming, mapping: FileMapping) -> Table:
    """The sheet or delimiter is the first with a known header, or else the most like a table."""
    names = [sheet.name for sheet in sheets if sheet.name and next(sheet.lines(), None)]
    if mapping.sheet is not None:
        wanted = str(mapping.sheet).casefold()
        if not (sheets := [sheet for sheet in sheets if sheet.name.casefold() == wanted]):
            raise ColumnsError(f"{file} has no visible sheet {mapping.sheet!r}.", names, "")
    known, guessed = [], []
    for sheet in sheets:
        top = headers.first_lines(sheet, mapping.header)
        candidates = (line for line in top if mapping.header in (None, line[0]))
        if line := next((x for x in candidates if naming.fits(x[1], by_place=False)), None):
            known.append(_table(file, sheet, top, line, naming, mapping.header))
            if sheet.delimiter:
                break
        elif top:
            guessed.append(
                _table(file, sheet, top, headers.likely_header(top), naming, mapping.header)
            )
    guessed.sort(key=lambda table: (not table.fits, -headers.likeness_to_table(table.top)))
    if not (found := known or guessed):
        raise ItivizError(f"{file} has no rows.")
    filled = [t for t in found if t.fits and t.sheet and t.top[-1][0] > (t.header or 0)]
    return replace((filled or found)[0], sheets=names, rivals=[t.sheet for t in filled[1:]])


def _table(
    file: str, sheet: Sheet, top: list[Line], line: Line | None, naming: Naming, header: int | None
) -> Table:
    """`line` is the one that names the columns or starts the data, unless `header` says which."""
    number, cells = line or top[0]
    is_named = naming.fits(cells, by_place=False)
    if header is None:
        is_data = (naming.columns or not is_named) and headers.is_data((number, cells), top)
        header = 0 if is_data else number
    elif header:
        number, cells = header, dict(top).get(header, [])
    if not header:
        cells = cells if is_named else [""] * max(len(row) for _, row in top)
    first, names = number + bool(header), naming.names(cells)
    titles = headers.titles(cells if header else [""] * len(cells))

    def read() -> list[Record]:
        _check_distinct(
            file, titles, names, naming.recognises if naming.columns else lambda _: False
        )
        lines = (line for line in sheet.lines() if line[0] >= first and not is_blank(line[1]))
        return _records(file, sheet.delimiter, lines, cells if header else [], names, naming)

    return Table(
        file, titles, names, naming.fits(cells), top, sheet.lines, read, header, sheet.name
    )


def _records(
    file: str,
    delimiter: str,
    filled: Iterator[Line],
    header: list[Any],
    names: list[str],
    naming: Naming,
) -> list[Record]:
    lines = list(islice(filled, limits.ROWS + headers.WITHIN_LINES))
    if next(filled, None):
        raise ItivizError(f"{file} has too many rows; the limit is {limits.ROWS:,}.")
    # Where the last cell may be blank, a stray delimiter pushes nothing but that blank out.
    may_shift = any(len(cells) == len(names) and is_blank(cells[-1:]) for _, cells in lines)
    if not naming.recognises(names[:1]):  # Otherwise a line of one cell is a whole record.
        lines = _without_notes(lines)
    records, titles, keys = [], list(map(column_name, header)), _cell_keys(names)
    for number, cells in _without_total(lines):
        place = f"{file}, {'line' if delimiter else 'row'} {number}"
        if not is_blank(cells[len(names) :]) or (may_shift and len(cells) > len(names)):
            raise ItivizError(
                f"{place} has more cells than the header. Quote text that contains {delimiter!r}."
            )
        if titles[:1] != [column_name(cells[0])] or titles != list(map(column_name, cells)):
            records.append(Record(place, dict(zip(keys, cells, strict=False))))
    limits.check_rows(file, len(records))
    return records


def _without_notes(lines: list[Line]) -> list[Line]:
    """Notes are last lines of one cell, with a blank line between them and the data."""
    end = len(lines)
    while end and is_blank(lines[end - 1][1][1:]):
        end -= 1
    has_notes = 0 < end < len(lines) and lines[end][0] - lines[end - 1][0] > 1
    return lines[:end] if has_notes else lines


def _without_total(lines: list[Line]) -> list[Line]:
    has_total = len(lines) > 1 and _TOTAL.fullmatch(
        " ".join(tidy(str(c)[:99]) for c in lines[-1][1]).strip()
    )
    return lines[:-1] if has_total else lines
