"""One row of a file, and its cells as text."""

import ast
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]"""
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Record:
    """One row of a file. `place` locates it in messages, as in "facts.csv, line 7"."""

    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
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
        """As `text`, with its line breaks and of any length."""
        value = self.cells.get(column)
        text = value if isinstance(value, str) else self.text(column)
        return "\n".join(map(tidy, text.splitlines())) if text.strip() else ""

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
    return encodable(str(value))


def _printed_list(text: str) -> list[str] | None:
    """pandas writes a list to CSV with commas, and an array without."""
    with suppress(SyntaxError, ValueError):
        if re.fullmatch(rf"\[(?:(?:{_QUOTED}),? ?)*\]", text):
            return list(map(ast.literal_eval, re.findall(_QUOTED, text)))
    return None


def column_name(name: object) -> str:
    """`Correct Answers`, `correctAnswers` and `correct-answers:` are all `correct_answers`."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z][a-z])",
        " ",
        tidy(name[:_LONGEST_NAME] if isinstance(name, str) else name),
    )
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_blank(cells: Iterable[object]) -> bool:
    return not any(_as_text(cell).strip() for cell in cells)
