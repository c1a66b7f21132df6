"""File formats: text, grids of cells (CSV, Excel) and lists of objects (JSON, Parquet)."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line

DELIMITED, WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xls")
OBJECTS = (".json", ".jsonl", ".parquet")

csv.field_size_limit(limits.FILE_BYTES)

Line = tuple[int, list[Any]]
"""Where a row starts, counted from 1, and its cells."""


class Sheet(NamedTuple):
    """A workbook's sheet, or a text file under one delimiter."""

    lines: Iterator[Line]
    sheet: str = ""
    delimiter: str = ""


@contextmanager
def _reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """The size limit is for users' files. A named download is what it is."""
    try:
        if not path.is_relative_to(store.folder("downloads")):
            limits.check_size(path.name, path.stat().st_size)
        yield
    except damage as error:
        raise ItivizError(
            f"{path.name} is not a readable {path.suffix} file: {first_line(error)}"
        ) from error
    except OSError as error:
        raise ItivizError(f"Cannot read {path}: {error.strerror or first_line(error)}.") from error
    except UnicodeDecodeError as error:
        raise ItivizError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ItivizError(f"{path.name} must be a file ending in {', '.join(suffixes)}.")


def read_bytes(path: Path) -> bytes:
    with _reading(path):
        return path.read_bytes()


def read_text(path: Path) -> str:
    with _reading(path):
        return path.read_text(encoding="utf-8-sig")


def _filled_text(path: Path) -> str:
    if not (text := read_text(path)).strip():
        raise ItivizError(f"{path.name} is empty.")
    return text


def grids(path: Path) -> Iterator[Sheet]:
    """Each visible sheet, or the text under each delimiter, the likeliest first."""
    if path.suffix.lower() in WORKBOOKS:
        return iter(_sheets(path))
    lines = partial(_delimited, path.name, _filled_text(path))
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    return (Sheet(lines(delimiter), delimiter=delimiter) for delimiter in delimiters)


def _delimited(name: str, text: str, delimiter: str) -> Iterator[Line]:
    """Left alone, `csv` lets a stray quotation mark swallow the rows below it."""
    # The added blank line is the last row, unless an open quotation mark swallows it.
    lines = io.StringIO(text + "\n\n").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start, end, row = 0, 0, list[str]()
    for row in reader:
        start, end = end + 1, reader.line_num
        source = lines[start - 1 : end]
        if len(source) > 1 and not _is_quoted_well(source, delimiter):
            break
        if delimiter == "\t" and not _is_quoted_well(source, delimiter):
            row = source[0].rstrip("\n").split("\t")  # Many TSV writers never quote.
        yield start, row
    if row:
        raise ItivizError(f"{name}, line {start}: a quotation mark is never closed.")


def _is_quoted_well(lines: list[str], delimiter: str) -> bool:
    unpadded = (re.sub(r'" +(?=[,;|\t\n])', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _sheets(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = io.BytesIO(read_bytes(path))  # Given a path, calamine would go by its suffix.
    with _reading(path, CalamineError), CalamineWorkbook.from_filelike(content) as book:
        shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        return [Sheet(_sheet_lines(book.get_sheet_by_name(name)), name) for name in shown]


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    """Cells merged down a column, as a question's are beside its answers, hold for each row."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for number, row in enumerate(rows, 1):
        yield number, [int(c) if isinstance(c, float) and c.is_integer() else c for c in row]


def objects(path: Path) -> dict[str, dict[str, Any]]:
    """By their places, such as "line 7"."""
    items = _parquet(path) if path.suffix.lower() == ".parquet" else _json(path)
    for place, item in items.items():
        if not isinstance(item, dict):
            raise ItivizError(f"{path.name}, {place}: expected a JSON object.")
    return items


def _parquet(path: Path) -> dict[str, Any]:
    from pyarrow import ArrowException, parquet

    with _reading(path, ArrowException), parquet.ParquetFile(path) as file:
        limits.check_rows(path.name, file.metadata.num_rows)
        return {f"row {n}": row for n, row in enumerate(file.read().to_pylist(), 1)}


def _json(path: Path) -> dict[str, Any]:
    """Either suffix may hold either form: several exporters write JSON Lines as `.json`."""

    def parsed(content: str, start: int) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            line, cause = start + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise ItivizError(f"{path.name}, line {line}: not valid JSON ({cause}).") from error

    text = _filled_text(path)
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    first = next(iter(lines.values()))
    if len(lines) > 1 and first.startswith("{") and first.endswith("}"):
        limits.check_rows(path.name, len(lines))
        return {f"line {n}": parsed(line, n) for n, line in lines.items()}
    limits.check_rows(path.name, len(items := _items(parsed(text, 1))))
    return {f"item {n}": item for n, item in enumerate(items, 1)}


def _items(whole: Any) -> list[Any]:
    """A list, one within an object, or an object of columns as pandas writes. Else one item."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    values = list(whole.values())
    listed = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(listed) == 1 and "question" not in whole:
        return listed[0]
    if not values or any(not isinstance(v, list | dict) for v in values):
        return [whole]
    columns = [v if isinstance(v, dict) else dict(enumerate(v)) for v in values]
    if any(column.keys() != columns[0].keys() for column in columns):
        return [whole]
    return [dict(zip(whole, (c[row] for c in columns), strict=True)) for row in columns[0]]
