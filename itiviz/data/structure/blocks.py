"""What every format is read into."""

from dataclasses import dataclass
from typing import Literal

UNRANKED = 9
"""The level of a heading that is known only by its looks."""


@dataclass(frozen=True)
class Block:
    """`level` is a heading's rank or a list item's depth. `names` has a cell's row and column.

    A heading without text only ends the sections of its level.
    """

    kind: Literal["heading", "text", "item", "cell"]
    text: str
    level: int = 0
    page: int | None = None
    names: str = ""


def is_title_like(text: str) -> bool:
    return len(text.split()) <= 14 and not text.endswith((".", ",", ";", ":", "!"))
