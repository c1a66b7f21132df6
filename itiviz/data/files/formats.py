"""Reads a file's format, knowing nothing of what its columns mean.

`sheets` reads CSV, TSV and Excel as lines of cells. `objects` reads JSON and Parquet as a dict for
each row. A path may be that of a placeholder in the cache, for which `uploads.original` gives the
real file. Excel and Parquet are compressed, so `unpacked` reads them in a child process that has
limits on its time and memory.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import webencodings
from w3lib.encoding import html_to_unicode

from itiviz.cache import kinds, store
from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line
from itiviz.data import uploads
from itiviz.data.files.chats import is_chat
from itiviz.data.files.unpacking import unpacked

DELIMITED = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
OBJECTS = (".json", ".jsonl", ".parquet")

_NOT_SPACE = re.compile(r"\S")
_DECLARED_DELIMITER = re.compile(r'"?sep=([,;|\t])"?[,;\s]*$', re.IGNORECASE)  # A hint to Excel.

csv.field_size_limit(limits.FILE_BYTES)

Line = tuple[int, list[Any]]
"""Where a row starts, counted from 1, and its cells."""


class Sheet(NamedTuple):
    """A workbook's sheet, or a text file as split by one delimiter. `lines()` reads it anew."""

    lines: Callable[[], Iterator[Line]]
    name: str = ""
    delimiter: str = ""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Check a file's size, and turn errors in reading it into messages. Downloads have no limit."""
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
    """Read UTF-8, or UTF-16 that starts with its byte-order mark. Every line ends in "\\n"."""
    path = uploads.original(path)
    with _reading(path):
        text, _encoding = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    return io.StringIO(text, newline=None).read()


def read_html(path: Path) -> str:
    """Read a web page in the encoding that a browser would choose for it."""
    _encoding, text = html_to_unicode(None, read_bytes(path))
    return text


def _read_non_empty_text(path: Path) -> str:
    text = read_text(path)
    if not text.strip():
        raise ItivizError(f"{path.name} is empty.")
    return text


def sheets(path: Path) -> list[Sheet]:
    """A workbook's visible sheets, or a `Sheet` for each possible delimiter, likeliest first."""
    if path.suffix.lower() in WORKBOOKS:
        workbook = unpacked(path.name, read_bytes(path), "workbook")
        return [Sheet(lines.__iter__, name) for name, lines in workbook.items()]
    # A blank line is added at the end. If it is not parsed as a row of its own, then a quotation
    # mark was left open, which is how `_parse_delimited` detects that.
    lines = io.StringIO(_read_non_empty_text(path) + "\n\n").readlines()
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    declared = _DECLARED_DELIMITER.match(lines[0])
    if declared:
        delimiters = declared[1]
        lines[0] = "\n"  # The other lines keep their numbers.
    return [
        Sheet(partial(_parse_delimited, path.name, lines, delimiter), delimiter=delimiter)
        for delimiter in delimiters
    ]


def _parse_delimited(name: str, lines: list[str], delimiter: str) -> Iterator[Line]:
    """Yield the rows of a CSV text whose last line is blank.

    Left alone, `csv` lets a stray quotation mark swallow the rows below it. Here that is an error.
    """
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    first_line_number = 0
    last_line_number = 0
    row: list[str] = []
    for row in reader:
        first_line_number = last_line_number + 1
        last_line_number = reader.line_num
        source = lines[first_line_number - 1 : last_line_number]
        if len(source) > 1 and not _is_quoted_well(source, delimiter):
            break
        if delimiter == "\t" and not _is_quoted_well(source, delimiter):
            row = source[0].rstrip("\n").split("\t")  # Many TSV writers never quote.
        yield first_line_number, row
    if row:  # The loop did not end on the blank line.
        raise ItivizError(f"{name}, line {first_line_number}: a quotation mark is never closed.")


def _is_quoted_well(lines: list[str], delimiter: str) -> bool:
    """Whether the lines are strict CSV, but for spaces after a closing quotation mark."""
    # Drop the spaces between a quotation mark and the delimiter or line end that follows it.
    unpadded = (re.sub(r'" +(?=[,;|\t\n])', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def objects(path: Path) -> dict[str, dict[str, Any]]:
    """A JSON or Parquet file's rows by where they are in the file, such as "line 7".

    In a JSON list of texts, each is taken for a question.
    """
    if path.suffix.lower() == ".parquet":
        rows = unpacked(path.name, read_bytes(path), "parquet")
        return {f"row {number}": row for number, row in enumerate(rows, 1)}
    items = _json_items(path)
    types = {type(item) for item in items.values()}
    if str in types and dict not in types:
        return {place: {"question": text} for place, text in items.items()}
    for place, item in items.items():
        if not isinstance(item, dict):
            raise ItivizError(f"{path.name}, {place}: expected a JSON object.")
    return items


def _json_items(path: Path) -> dict[str, Any]:
    """A JSON or JSON Lines file's items by where they are in the file.

    The content decides which format it is, since programs mix up .json and .jsonl.
    """
    values = _json_values(path)
    if len(values) == 1:
        _, only_value = values[0]
        items = _items_in(only_value)
    elif len({line for line, _ in values}) == len(values):  # Each starts on a line of its own.
        return {f"line {line}": value for line, value in values}
    else:
        items = [value for _, value in values]
    limits.check_rows(path.name, len(items))
    return {f"item {number}": item for number, item in enumerate(items, 1)}


def _json_values(path: Path) -> list[tuple[int, Any]]:
    """The JSON values that follow one another in a file, each with the line where it starts."""
    text = _read_non_empty_text(path)
    decoder = json.JSONDecoder()
    values: list[tuple[int, Any]] = []
    line = 1
    start = 0
    end = 0
    while next_value := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, next_value.start())
        start = next_value.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # In JSON Lines the decoder notices an unclosed value only on the next line, so the line
            # where the value starts is reported. For a file's first value, the decoder's line is.
            bad_line = line if values else getattr(error, "lineno", line)
            cause = getattr(error, "msg", error)
            raise ItivizError(f"{path.name}, line {bad_line}: not valid JSON ({cause}).") from error
        values.append((line, value))
        if len(values) > limits.ROWS:
            raise ItivizError(f"{path.name} has too many rows; the limit is {limits.ROWS:,}.")
    return values


def _items_in(value: Any) -> list[Any]:
    """The rows of a file that is one JSON value.

    That is a list of rows, an object that wraps such a list, or an object of columns as pandas
    writes. Anything else is a single row.
    """
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    members = list(value.values())
    row_lists = [member for member in members if _is_list_of_objects(member)]
    # An object with a question, or with a chat's messages, is one row and not a wrapper.
    if len(row_lists) == 1 and "question" not in value and not is_chat(row_lists[0]):
        return list(row_lists[0])

    if any(not isinstance(member, list | dict) or is_chat(member) for member in members):
        return [value]
    # pandas writes {"question": {"0": …, "1": …}, "label": {"0": …}}, or a list for each column.
    columns = {
        name: member if isinstance(member, dict) else dict(enumerate(member))
        for name, member in value.items()
    }
    row_keys = next(iter(columns.values())).keys()
    if any(column.keys() != row_keys for column in columns.values()):
        return [value]
    return [{name: column[key] for name, column in columns.items()} for key in row_keys]


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)
