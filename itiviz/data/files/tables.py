"""Opens a CSV, Excel, JSON or Parquet file as a `Table`, whose rows have our column names.

A column's title is its header cell, such as "Correct Answers", and its name is what itiviz calls
it, such as `correct_answers`. People's files are untidy, so the calling code (the "reader") passes
in `accepts`, which tests whether some column names are the ones that it needs. Then:

1. The sheet, or the delimiter of a text file, is the first with a header that passes the test.
   Failing that, it is the one that looks most like a table.
2. Lines above the header are skipped. A file may also have no header.
3. Blank lines, repeats of the header, and a total or notes at the end are left out.

A `FileMapping` holds whatever the user has said about the sheet, the header and the columns.
"""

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
from itiviz.data.files.headers import ColumnNamer, ColumnTest
from itiviz.data.files.mapping import FileMapping
from itiviz.data.uploads import mapping_of

SUFFIXES = (*formats.DELIMITED, *formats.WORKBOOKS, *formats.OBJECTS)
# A whole line such as "Total: 40", "Grand total 1,250" or "Sum".
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum):?[\d\s.,%]*", re.IGNORECASE)
_COLUMN_ADVICE = (
    "Name yours with --column, as in --column question=Prompt or --column question=A. For "
    "--evidence, --on or --train, give the path that `itiviz data FILE --column …` prints."
)


class ColumnsError(ItivizError):
    """The user has to name the file's sheet or columns. `found` has those to choose from."""

    def __init__(self, cause: str, found: Iterable[str], flags: str = _COLUMN_ADVICE) -> None:
        self.found = tuple(found)
        super().__init__(f"{cause} It has: {', '.join(self.found)[:120]}.", flags=flags)


@dataclass(frozen=True)
class Table:
    """An opened file whose header has been looked for. `records` reads its rows.

    Attributes:
        file: The file's name, for messages.
        titles: The columns as the file calls them.
        names: The columns as itiviz calls them, or "" for one without a name.
        fits: Whether those are the columns that the reader needs.
        top: The first few filled lines, each as (row number, cells).
        lines: Yields every line, also those above the header.
        read: Returns a `Record` for each row of data, whether or not the table `fits`.
        header: The header's row. It is 0 where there is none, and None in JSON and Parquet.
        sheet: The name of the workbook's sheet that is read.
        sheets: The names of all of its filled sheets.
        rivals: The names of other sheets whose columns would do as well.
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
        """The file's title for the column that has this key in a record's cells, or ""."""
        keys = _cell_keys(self.names)
        return self.titles[keys.index(name)] if name in keys else ""

    def records(self, expected: str, mapping: FileMapping) -> list[Record]:
        """Read the rows, or say what the user must name. `expected` lists the needed columns."""
        if self.rivals:
            cause = f"{self.file} has data on the sheets {self.sheet!r} and {self.rivals[0]!r}."
            raise ColumnsError(f"{cause} Choose one.", self.sheets, "Give --sheet.")
        if not self.fits:
            raise self._missing_columns_error(expected, mapping)
        records = self.read()
        if not records:
            raise ItivizError(f"{self.file} has no rows.")
        return records

    def _missing_columns_error(self, expected: str, mapping: FileMapping) -> ColumnsError:
        absent = [
            theirs for ours, theirs in mapping.columns.items() if theirs and ours not in self.names
        ]
        cause = f"has no column {absent[0]!r}" if absent else f"needs the columns {expected}"
        if len(self.sheets) <= 1:
            return ColumnsError(f"{self.file} {cause}.", self.titles)
        sheets = ", ".join(self.sheets)[:120]
        flags = f"{_COLUMN_ADVICE} Its sheets are {sheets}. Choose one with --sheet."
        return ColumnsError(f"The sheet {self.sheet!r} of {self.file} {cause}.", self.titles, flags)


def open_table(
    path: Path, accepts: ColumnTest, mapping: FileMapping, sheets: list[Sheet] | None = None
) -> Table:
    """Open a file. `accepts` tells the header from other lines, and its sheet from the others.

    A caller that has read a workbook's `sheets` already can pass them in.
    """
    formats.check_suffix(path, SUFFIXES)
    namer = ColumnNamer(accepts, mapping.columns)
    suffix = path.suffix.lower()
    if mapping.sheet is not None and suffix not in formats.WORKBOOKS:
        raise ItivizError(f"{path.name} is not a workbook, so it has no sheets.")
    if suffix not in formats.OBJECTS:
        return _best_sheet(path.name, sheets or formats.sheets(path), namer, mapping)
    if mapping.header is not None:
        raise ItivizError(f"{path.name} names its columns in each item, so it has no header row.")
    return _table_of_objects(path.name, formats.objects(path), namer)


def read_records(path: Path, accepts: ColumnTest, expected: str) -> list[Record]:
    """Open a file and read its rows, with any `FileMapping` that was saved for this path."""
    mapping = mapping_of(path)
    return open_table(path, accepts, mapping).records(expected, mapping)


def _cell_keys(names: Sequence[str]) -> list[str]:
    """The keys of a record's cells. An unnamed column gets its position, as in "#2"."""
    return [name or f"#{index}" for index, name in enumerate(names)]


def _check_distinct(
    file: str, titles: list[str], names: list[str], accepts: ColumnTest | None
) -> None:
    """Refuse two columns of one name, unless the reader `accepts` the table without them.

    That is allowed because two unneeded titles can give the same name, as `id` and `_id` do.
    """
    counts = Counter(names)
    repeated = [name for name in names if name and counts[name] > 1]
    if not repeated or (accepts and accepts(set(names) - set(repeated))):
        return
    raise ColumnsError(f"{file} has more than one column named '{repeated[0]}'.", titles)


def _table_of_objects(file: str, objects: dict[str, dict[str, Any]], namer: ColumnNamer) -> Table:
    """The table of a JSON or Parquet file. Its columns are the keys of its first few objects."""
    items = {place: item for place, item in objects.items() if not is_blank(item.values())}
    first_items = list(islice(items.values(), headers.SEARCHED_LINES))
    if not first_items:
        raise ItivizError(f"{file} has no rows.")
    keys = list(first_items[0])
    names_in_first = {column_name(key) for key in keys}
    key_by_name = {column_name(key): key for item in first_items for key in item}
    keys += [key for name, key in key_by_name.items() if name not in names_in_first]
    titles = headers.titles(keys)
    names = namer.names(keys)
    renamed = {column_name(key): name for key, name in zip(keys, names, strict=True)}

    @cache
    def our_name(key: str) -> str:
        name = column_name(key)
        return renamed.get(name, name)

    def read() -> list[Record]:
        _check_distinct(file, titles, names, namer.accepts)
        return [
            Record(f"{file}, {place}", {our_name(key): value for key, value in item.items()})
            for place, item in items.items()
        ]

    def lines() -> Iterator[Line]:
        for number, item in enumerate(items.values(), 1):
            yield number, [item.get(key) for key in keys]

    top = list(islice(lines(), headers.SEARCHED_LINES))
    return Table(file, titles, names, namer.fits(keys), top, lines, read)


def _best_sheet(file: str, sheets: list[Sheet], namer: ColumnNamer, mapping: FileMapping) -> Table:
    """Step 1. `sheets` are a workbook's sheets, or one text file under each possible delimiter."""
    sheet_names = [sheet.name for sheet in sheets if sheet.name and next(sheet.lines(), None)]
    if mapping.sheet is not None:
        wanted = str(mapping.sheet).casefold()
        sheets = [sheet for sheet in sheets if sheet.name.casefold() == wanted]
        if not sheets:
            raise ColumnsError(f"{file} has no visible sheet {mapping.sheet!r}.", sheet_names, "")

    recognised, guessed = [], []
    for sheet in sheets:
        top = headers.first_lines(sheet, mapping.header)
        header = _recognised_header(top, namer, mapping.header)
        if header:
            recognised.append(_table_of_sheet(file, sheet, top, header, namer, mapping.header))
            if sheet.delimiter:
                break  # The other delimiters need not be tried.
        elif top:
            header = headers.likely_header(top) or top[0]
            guessed.append(_table_of_sheet(file, sheet, top, header, namer, mapping.header))
    guessed.sort(key=lambda table: (not table.fits, -headers.likeness_to_table(table.top)))
    tables = recognised or guessed
    if not tables:
        raise ItivizError(f"{file} has no rows.")

    usable_sheets = [table for table in tables if table.fits and table.sheet and _has_rows(table)]
    best = usable_sheets[0] if usable_sheets else tables[0]
    return replace(best, sheets=sheet_names, rivals=[table.sheet for table in usable_sheets[1:]])


def _recognised_header(top: list[Line], namer: ColumnNamer, header_row: int | None) -> Line | None:
    """The first line that has the needed titles. With a `header_row`, only that one is tried."""
    for number, cells in top:
        if header_row in (None, number) and namer.fits(cells, by_position=False):
            return number, cells
    return None


def _has_rows(table: Table) -> bool:
    last_number, _ = table.top[-1]
    return last_number > (table.header or 0)


def _table_of_sheet(
    file: str, sheet: Sheet, top: list[Line], start: Line, namer: ColumnNamer, header: int | None
) -> Table:
    """Step 2. The table begins at the line `start`, which is its header or its first row.

    `header` is the header's row as the user gives it: 0 for none, or None to find out.
    """
    number, cells = start
    has_needed_titles = namer.fits(cells, by_position=False)
    if header is None:
        # A line is surely the header only if it has the needed titles without the user's help.
        may_be_data = bool(namer.mapped) or not has_needed_titles
        header = 0 if may_be_data and headers.is_data(start, top) else number
    elif header:
        cells = dict(top).get(header, [])

    if header:
        first_row = header + 1
        header_cells = cells
        titles = headers.titles(cells)
    else:
        first_row = number
        header_cells = []
        if not has_needed_titles:
            width = max(len(row) for _, row in top)
            cells = [""] * width
        titles = headers.titles([""] * len(cells))
    names = namer.names(cells)

    def read() -> list[Record]:
        _check_distinct(file, titles, names, namer.accepts if namer.mapped else None)
        lines = ((n, row) for n, row in sheet.lines() if n >= first_row and not is_blank(row))
        return _records(file, sheet.delimiter, lines, header_cells, names, namer)

    return Table(file, titles, names, namer.fits(cells), top, sheet.lines, read, header, sheet.name)


def _records(
    file: str,
    delimiter: str,
    filled_lines: Iterator[Line],
    header: list[Any],
    names: list[str],
    namer: ColumnNamer,
) -> list[Record]:
    """Step 3. Make a record of each line below the header that is a row of data."""
    lines = list(islice(filled_lines, limits.ROWS + headers.SEARCHED_LINES))
    if next(filled_lines, None):
        raise ItivizError(f"{file} has too many rows; the limit is {limits.ROWS:,}.")
    # A blank cell beyond the header's width is usually just a trailing delimiter. But if some rows
    # leave their last column blank, it may be that column, shifted right by an unquoted delimiter
    # in a text. Then it is an error, as a filled extra cell always is.
    last_may_be_blank = any(len(cells) == len(names) and is_blank(cells[-1:]) for _, cells in lines)
    # If the first column is all that is needed, a line of one cell is data and not a note.
    if not namer.accepts(names[:1]):
        lines = _without_notes(lines)

    header_names = [column_name(cell) for cell in header]
    keys = _cell_keys(names)
    records = []
    for number, cells in _without_total(lines):
        place = f"{file}, {'line' if delimiter else 'row'} {number}"
        extra_cells = cells[len(names) :]
        if extra_cells and (last_may_be_blank or not is_blank(extra_cells)):
            raise ItivizError(
                f"{place} has more cells than the header. Quote text that contains {delimiter!r}."
            )
        if not _repeats_header(cells, header_names):
            records.append(Record(place, dict(zip(keys, cells, strict=False))))
    limits.check_rows(file, len(records))
    return records


def _repeats_header(cells: list[Any], header_names: list[str]) -> bool:
    if len(cells) != len(header_names):
        return False
    return all(column_name(cell) == name for cell, name in zip(cells, header_names, strict=True))


def _without_notes(lines: list[Line]) -> list[Line]:
    """Drop notes: last lines of one cell each, with a blank line between them and the data."""
    data = list(lines)
    while data:
        _, cells = data[-1]
        if not is_blank(cells[1:]):
            break
        data.pop()
    if not data or len(data) == len(lines):
        return lines
    last_data_number, _ = data[-1]
    first_note_number, _ = lines[len(data)]
    return data if first_note_number > last_data_number + 1 else lines


def _without_total(lines: list[Line]) -> list[Line]:
    """Drop a last line such as "Total: 40"."""
    if len(lines) <= 1:
        return lines
    _, cells = lines[-1]
    # A total is short, so the start of each cell is enough to recognise one.
    text = " ".join(tidy(str(cell)[:99]) for cell in cells).strip()
    return lines[:-1] if _TOTAL.fullmatch(text) else lines
