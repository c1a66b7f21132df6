"""File formats: text, grids of cells (CSV, Excel) and lists of objects (JSON, Parquet)."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from itiviz.cache import kinds, store
from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line
from itiviz.data import uploads
from itiviz.data.files.chats import is_chat
from itiviz.data.files.unpacking import unpacked

DELIMITED, WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xls")
OBJECTS = (".json", ".jsonl", ".parquet")

_VALUE = re.compile(r"\S")

csv.field_size_limit(limits.FILE_BYTES)

Line = tuple[int, list[Any]]
"""Where a row starts, counted from 1, and its cells."""


class Sheet(NamedTuple):
    """A workbook's sheet, or a text file under one delimiter."""

    lines: Callable[[], Iterator[Line]]
    name: str = ""
    delimiter: str = ""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """The size limit is for users' files. A named download is what it is."""
    try:
        if not path.is_relative_to(store.path_of(kinds.DOWNLOADS)):
            limits.check_size(path.name, path.stat().st_size)
        yield
    except OSError as error:
        raise ItivizError(f"Cannot read {path}: {error.strerror or first_line(error)}.") from error
    except UnicodeDecodeError as error:
        raise ItivizError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ItivizError(f"{path.name} must be a file ending in {', '.join(suffixes)}.")


def read_bytes(path: Path) -> bytes:
    path = uploads.original(path)
    with _reading(path):
        return path.read_bytes()


def read_text(path: Path) -> str:
    path = uploads.original(path)
    with _reading(path):
        return path.read_text(encoding="utf-8-sig")


def _filled_text(path: Path) -> str:
    if not (text := read_text(path)).strip():
        raise ItivizError(f"{path.name} is empty.")
    return text


def sheets(path: Path) -> list[Sheet]:
    """Each visible sheet, or the text under each delimiter, the likeliest first."""
    if path.suffix.lower() in WORKBOOKS:
        book = unpacked(path.name, read_bytes(path), "workbook")
        return [Sheet(partial(iter, lines), name) for name, lines in book.items()]
    # The added blank line is the last row, unless an open quotation mark swallows it.
    lines = io.StringIO(_filled_text(path) + "\n\n").readlines()
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    return [Sheet(partial(_delimited, path.name, lines, each), "", each) for each in delimiters]


def _delimited(name: str, lines: list[str], delimiter: str) -> Iterator[Line]:
    """Left alone, `csv` lets a stray quotation mark swallow the rows below it."""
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


def objects(path: Path) -> dict[str, dict[str, Any]]:
    """By their places, such as "line 7". In a list of texts, each is a question."""
    if path.suffix.lower() == ".parquet":
        rows = unpacked(path.name, read_bytes(path), "parquet")
        return {f"row {n}": row for n, row in enumerate(rows, 1)}
    items = _json(path)
    kinds = set(map(type, items.values()))
    if str in kinds and dict not in kinds:
        return {place: {"question": text} for place, text in items.items()}
    for place, item in items.items():
        if not isinstance(item, dict):
            raise ItivizError(f"{path.name}, {place}: expected a JSON object.")
    return items


def _json(path: Path) -> dict[str, Any]:
    """One value, or several in a row. Exporters write either under either suffix."""
    text, decoder, found = _filled_text(path), json.JSONDecoder(), list[tuple[int, Any]]()
    line, start, end = 1, 0, 0
    while following := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, following.start()), following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # Where each value has a line, a broken one is noticed only in the next.
            at = line if found else getattr(error, "lineno", line)
            cause = getattr(error, "msg", error)
            raise ItivizError(f"{path.name}, line {at}: not valid JSON ({cause}).") from error
        found.append((line, value))
        if len(found) > limits.ROWS:
            raise ItivizError(f"{path.name} has too many rows; the limit is {limits.ROWS:,}.")
    if len(found) == len(dict(found)) > 1:
        return {f"line {number}": value for number, value in found}
    items = [value for _, value in found] if len(found) > 1 else _items(found[0][1])
    limits.check_rows(path.name, len(items))
    return {f"item {n}": item for n, item in enumerate(items, 1)}


def _items(whole: Any) -> list[Any]:
    """A list, one within an object, or an object of columns as pandas writes. Else one item."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    values = list(whole.values())
    listed = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(listed) == 1 and "question" not in whole and not is_chat(listed[0]):
        return listed[0]
    if not values or any(not isinstance(v, list | dict) or is_chat(v) for v in values):
        return [whole]
    columns = [v if isinstance(v, dict) else dict(enumerate(v)) for v in values]
    if any(column.keys() != columns[0].keys() for column in columns):
        return [whole]
    return [dict(zip(whole, (c[row] for c in columns), strict=True)) for row in columns[0]]
