"""Files in, records with normalised column names out."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.errors import ItivizError

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
_HEADER_WITHIN_LINES = 30

csv.field_size_limit(limits.FILE_BYTES)

Recognises = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Record:
    """One row of a file. `place` locates it in messages, as in "facts.csv, line 7"."""

    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, (list, dict)):
            raise ItivizError(f"{self.place}: '{column}' must be a single value.")
        return "" if value is None else " ".join(str(value).split())

    def texts(self, column: str) -> list[str]:
        """A JSON list, or a cell with ` || ` between its values."""
        value = self.cells.get(column)
        parts = value if isinstance(value, list) else self.text(column).split("||")
        return [text for part in parts if part is not None and (text := str(part).strip())]

    def required(self, column: str) -> str:
        if text := self.text(column):
            return text
        raise ItivizError(f"{self.place}: '{column}' is empty.")


def read_text(path: Path) -> str:
    """The size limit is for users' files. A named download is what it is."""
    try:
        if not path.is_relative_to(store.folder("downloads")):
            limits.check_size(path.name, path.stat().st_size)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ItivizError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ItivizError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def read_records(path: Path, recognises: Recognises, expected: str) -> list[Record]:
    """`recognises` tells the header from the lines above it; `expected` describes it to users."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ItivizError(f"{path.name} must be a file ending in {', '.join(SUFFIXES)}.")
    text = read_text(path)
    if not text.strip():
        raise ItivizError(f"{path.name} is empty.")
    if suffix in (".json", ".jsonl"):
        records = _json_records(path.name, text, lines=suffix == ".jsonl")
    else:
        records = _delimited_records(path.name, text, recognises, expected)
    if not records:
        raise ItivizError(f"{path.name} has no rows.")
    if not recognises(records[0].cells):
        raise _unknown_columns(path.name, ", ".join(records[0].cells), expected)
    limits.check_rows(path.name, len(records))
    return records


def _column(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _unknown_columns(name: str, found: str, expected: str) -> ItivizError:
    return ItivizError(f"{name} needs the columns {expected}. It has: {found[:120]}")


def _json_records(name: str, text: str, *, lines: bool) -> list[Record]:
    def parse(content: str, first_line: int) -> Any:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            raise ItivizError(f"{name}, line {line}: not valid JSON ({error.msg}).") from error

    if lines:
        numbered = enumerate(text.split("\n"), 1)
        items = {f"line {n}": parse(line, n) for n, line in numbered if line.strip()}
    else:
        whole = parse(text, 1)
        listed = whole if isinstance(whole, list) else [whole]
        items = {f"item {n}": item for n, item in enumerate(listed, 1)}
    for place, item in items.items():
        if not isinstance(item, dict):
            raise ItivizError(f"{name}, {place}: expected a JSON object.")
    return [
        Record(f"{name}, {place}", {_column(key): value for key, value in item.items()})
        for place, item in items.items()
    ]


def _delimited_records(name: str, text: str, recognises: Recognises, expected: str) -> list[Record]:
    """The delimiter is the one under which some early line is a known header."""
    for delimiter in ",;\t|":
        # The added blank line is the last row, unless an open quotation mark swallows it.
        reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
        lines = ([_column(cell) for cell in row] for row in islice(reader, _HEADER_WITHIN_LINES))
        if header := next(filter(recognises, lines), None):
            break
    else:
        raise _unknown_columns(name, text.strip().splitlines()[0], expected)
    if repeated := [column for column in header if column and header.count(column) > 1]:
        raise ItivizError(f"{name} has more than one column named '{repeated[0]}'.")
    records, row, last_line = [], list[str](), reader.line_num
    for row in reader:
        place, last_line = f"{name}, line {last_line + 1}", reader.line_num
        if "".join(row[len(header) :]).strip():
            raise ItivizError(
                f"{place} has more cells than the header. Quote text that contains {delimiter!r}."
            )
        if "".join(row).strip() and [_column(cell) for cell in row] != header:
            padded = row + [""] * len(header)
            records.append(Record(place, dict(zip(header, padded, strict=False))))
    if row:
        raise ItivizError(f"{place}: a quotation mark is never closed.")
    return records
