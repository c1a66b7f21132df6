"""The records that describe a PDF's page.

Lengths are in points, from the top left corner of a page that is turned so that its text is
upright.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["word", "field", "tick"]
TICKED = "☒"
UNTICKED = "☐"


class Box(NamedTuple):
    """A rectangle on a page."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle_y(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Return whether the middle of the other box lies in this one."""
        return self.top <= other.middle_y < self.bottom and self.left <= other.middle_x < self.right

    def shares_row(self, other: "Box") -> bool:
        """Return whether the middle of either box is at a height that the other one covers."""
        return self.top < other.middle_y < self.bottom or other.top < self.middle_y < other.bottom

    def shares_column(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


class Style(NamedTuple):
    """How a word is drawn. A scan's recognised text is not painted, and only lies on the scan."""

    size: float
    is_bold: bool = False
    is_painted: bool = True
    has_own_font: bool = True


@dataclass(slots=True)
class Word:
    """A word, or a whole entry of a form, such as "Rent: £740".

    `order` counts what was drawn on the page before it. `mark` is the number by which the PDF's
    tags refer to it. An attached word, such as a superscript, has no space before it. A
    word that was moved has a gap before it that is no typed space, as the first of a cell has.
    """

    text: str
    box: Box
    style: Style
    order: int = 0
    mark: int | None = None
    is_attached: bool = False
    was_moved: bool = False
    role: Role = "word"


@dataclass(frozen=True)
class Field:
    """A place of a form that is there to be filled in. A tick's value is `TICKED` or `UNTICKED`."""

    box: Box
    value: str
    tooltip: str = ""


@dataclass(frozen=True)
class Page:
    """What a reader sees on a page.

    `rotation` is how far it was turned clockwise, in degrees. `words` are in the order of their
    drawing. `rules` are the horizontal and vertical lines. `dots` are a browser's bullets.
    """

    number: int
    rotation: int
    width: float
    height: float
    words: list[Word]
    rules: list[Box]
    dots: list[Box]
    fields: list[Field]

    def turned(self, box: Box, rotation: int) -> Box:
        """Return where a box of this page is when the page has another rotation."""
        width, height = self.width, self.height
        for _ in range((rotation - self.rotation) % 360 // 90):
            box = Box(height - box.bottom, box.left, height - box.top, box.right)
            width, height = height, width
        return box


def box_around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def text_of(words: Sequence[Word]) -> str:
    texts = [word.text if word.is_attached else f" {word.text}" for word in words]
    return "".join(texts).strip()


def is_bold(words: Sequence[Word]) -> bool:
    return all(word.style.is_bold for word in words)
