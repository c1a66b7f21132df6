"""`Record`, which is one row of a user's file, and the ways to read its cells.

A cell may hold anything that CSV, Excel, JSON or Parquet can. A record's methods return it as a
text or a list of texts, or raise an error that names the row. A "printed" list is one that was
written into a cell as text, such as "['a', 'b']".
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data.files.printed import printed_value

_LONGEST_NAME = 200  # Only this many characters of a column's title are read.


@dataclass(frozen=True)
class Record:
    """One row of a file. `place` locates it in messages, as in "facts.csv, line 7"."""

    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
        """The cell as one line of text, which is empty if the cell is blank or missing."""
        value = self.cells.get(column)
        if isinstance(value, (list, dict)):
            raise ItivizError(f"{self.place}: '{column}' must be a single value.")
        if isinstance(value, str) and len(value) > limits.CELL_CHARACTERS:
            raise ItivizError(
                f"{self.place}: '{column}' has {len(value):,} characters; "
                f"the limit is {limits.CELL_CHARACTERS:,}."
            )
        return tidy(value)

    def lines(self, column: str) -> str:
        """The cell as text of any length, with its line breaks."""
        value = self.cells.get(column)
        text = value if isinstance(value, str) else self.text(column)
        if not text.strip():
            return ""
        return "\n".join(tidy(line) for line in text.splitlines())

    def structure(self, column: str) -> Any:
        """The cell's list or mapping, whether stored as such or printed. None if it has neither."""
        return _parsed(self.cells.get(column))

    def texts(self, column: str, separator: str = "||") -> list[str]:
        """The items of a list or a printed list, or else the cell's text split at the separator."""
        parts = self.structure(column)
        if not isinstance(parts, list):
            parts = self.text(column).split(separator)
        return self._items(column, parts)

    def answers(self, column: str) -> list[str]:
        """The items of a list, or of a printed list of texts. Any other cell is a single answer."""
        parts = self.structure(column)
        if not (isinstance(self.cells.get(column), list) or _is_list_of_texts(parts)):
            parts = [self.text(column)]
        items = self._items(column, parts)
        # Each item gets the tidying and the length check that `text` gives a whole cell.
        return [Record(self.place, {column: item}).text(column) for item in items]

    def _items(self, column: str, parts: list[Any]) -> list[str]:
        if any(isinstance(part, (list, dict)) for part in parts):
            raise ItivizError(f"{self.place}: '{column}' must be a list of texts.")
        if Ellipsis in parts:  # NumPy prints a long array as [1, 2, ..., 9].
            raise ItivizError(f"{self.place}: the list in '{column}' was cut short with '...'.")
        texts = (_as_text(part).strip() for part in parts)
        return [text for text in texts if text]

    def required(self, column: str) -> str:
        """The cell's text, which must not be empty."""
        text = self.text(column)
        if not text:
            raise ItivizError(f"{self.place}: '{column}' is empty.")
        return text


def tidy(value: object) -> str:
    """A cell as Unicode-normalised text, with each run of white space as one space."""
    return unicodedata.normalize("NFC", " ".join(_as_text(value).split()))


def _as_text(value: object) -> str:
    if value is None or value != value:  # Only NaN, the blank of pandas, differs from itself.
        return ""
    return encodable(str(value))


def _is_list_of_texts(value: object) -> TypeGuard[list[Any]]:
    """Whether it is a list with a text among its items, and no list or mapping."""
    if not isinstance(value, list) or any(isinstance(item, list | dict) for item in value):
        return False
    return any(isinstance(item, str) for item in value)


def read_number_lists(records: Sequence[Record], column: str) -> None:
    """Turn cells such as `[1968, 1970]` and `[]` into lists, if their column holds lists.

    The records are changed in place. By itself, such a cell may be one answer that gives a range.
    So the column is taken to hold lists only if another cell lists texts, or if every cell is in
    brackets and some list has a single item.
    """
    cells = [record.cells.get(column) for record in records]
    values = [_parsed(cell) for cell in cells]
    if not any(map(_is_list_of_texts, values)):
        are_lists = all(isinstance(value, list) for value in values)
        if not (are_lists and any(len(value) == 1 for value in values)):
            return
    for record, value in zip(records, values, strict=True):
        if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
            record.cells[column] = value


def _parsed(cell: object) -> Any:
    """A cell's own list or mapping, or the one that is printed in it. Otherwise None."""
    if isinstance(cell, list | dict):
        return cell
    if isinstance(cell, str) and len(cell) <= limits.CELL_CHARACTERS:
        return printed_value(tidy(cell))
    return None


def column_name(name: object) -> str:
    """A column's title in snake case.

    `Correct Answers`, `correctAnswers` and `correct-answers:` are all `correct_answers`.
    """
    title = tidy(name[:_LONGEST_NAME] if isinstance(name, str) else name)
    # Put a space before each capital that is between small letters, and then split at anything
    # that is not a letter or a digit.
    without_camel_case = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", title)
    words = re.findall(r"[^\W_]+", without_camel_case.lower())
    return "_".join(words)


def is_blank(cells: Iterable[object]) -> bool:
    return not any(_as_text(cell).strip() for cell in cells)
