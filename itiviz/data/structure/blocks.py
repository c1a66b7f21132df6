"""The headings, paragraphs, list items and table cells that every format is read into."""

from dataclasses import dataclass
from typing import Literal

TITLE = 0
"""The level of a heading that the file itself marks as the document's title."""

UNRANKED = 9
"""The level of a heading that is known only by its looks."""

_MAX_TITLE_WORDS = 14


@dataclass(frozen=True)
class Block:
    """One heading, paragraph, list item or table cell.

    Attributes:
        kind: Which of those it is. A footnote is "text".
        text: Its words. A heading without any only ends the sections of its level and below.
        level: A heading's rank, where lower outranks higher, or a list item's depth from 1.
        page: Its page, in a PDF.
        names: A cell's row and column, or the sentence that a footnote is attached to.
        label: A list item's number as it is shown, such as "2." or "(b)".
    """

    kind: Literal["heading", "text", "item", "cell"]
    text: str
    level: int = 0
    page: int | None = None
    names: str = ""
    label: str = ""


def is_title_like(text: str) -> bool:
    """Whether the text is short, and does not end as a sentence or a lead-in does."""
    is_short = len(text.split()) <= _MAX_TITLE_WORDS
    return is_short and not text.endswith((".", ",", ";", ":", "!"))
