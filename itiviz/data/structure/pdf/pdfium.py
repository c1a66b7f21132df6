"""Reads one page of a PDF with PDFium, the library that shows PDFs in Chrome.

1. Form fields, stamps and typed notes are merged into the page, as they are when it is printed.
2. The page is turned to each direction in which it has text, so that sideways text is upright.
3. Words that a reader would not see are dropped.
4. What is visible and cannot be read is noted.
"""

from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from pypdfium2 import PdfDocument, PdfPage

from itiviz.data.structure.pdf import fields
from itiviz.data.structure.pdf.page import Page
from itiviz.data.structure.pdf.shapes import Shapes, read_shapes
from itiviz.data.structure.pdf.visible import Picture, visible_words
from itiviz.data.structure.pdf.words import read_words

_LARGE_PICTURE = 0.1  # Of the page's area.
_FEW_WORDS = 20  # A picture with more words on it is a background.
_DRAWING_PATHS = 20


class Gap(Enum):
    """Something visible that was not read. Each value goes into a notice."""

    NO_TEXT = "has pictures and no text"
    PICTURE = "has large pictures, which were not read,"
    SLANTED = "has slanted text, such as a watermark, which was not read,"
    UNDECODED = "has text in a font that cannot be decoded"
    DAMAGED = "is damaged, and could not be read,"


class _View(NamedTuple):
    """A page as it is read in one direction, and the turns that lead to its other directions."""

    page: Page
    gaps: set[Gap]
    other_turns: set[int]


def read_page(document: PdfDocument, index: int) -> tuple[list[Page], set[Gap]]:
    """Return the page once for each direction in which it has text, and what was not read."""
    page, annotations = fields.flattened(document, index)
    shown_rotation = page.get_rotation()
    views = [_view(page, index + 1, annotations)]
    for turn in sorted(views[0].other_turns):
        page.set_rotation((shown_rotation + turn) % 360)
        views.append(_view(page, index + 1, annotations))
    page.close()

    main = max(views, key=lambda view: len(view.page.words))
    gaps = set(main.gaps)
    pages = []
    for view in views:
        if view is not main:
            gaps |= view.gaps & {Gap.UNDECODED}
        if view.page.words:
            pages.append(view.page if view is main else replace(view.page, fields=[]))
    return pages, gaps


def _view(page: PdfPage, number: int, annotations: fields.Annotations | None) -> _View:
    shapes = read_shapes(page)
    text = read_words(page, shapes.text_order)
    width, height = page.get_size()
    view = Page(number, page.get_rotation(), width, height, [], shapes.rules, shapes.dots, [])
    if text.words:
        picture = Picture(page)
        view = replace(view, words=visible_words(text.words, shapes, picture))
        if annotations:
            view = fields.with_widgets(view, page, annotations)
        view = fields.with_drawn_ticks(view, shapes.squares, picture)

    gaps = _picture_gaps(view, shapes)
    if text.has_slanted_words:
        gaps.add(Gap.SLANTED)
    if text.undecoded_words > 2:  # One or two are likely to be symbols.
        gaps.add(Gap.UNDECODED)
    return _View(view, gaps, text.turns)


def _picture_gaps(page: Page, shapes: Shapes) -> set[Gap]:
    if not page.words and (shapes.pictures or shapes.paths > _DRAWING_PATHS):
        return {Gap.NO_TEXT}
    bare_area = 0.0
    for picture in shapes.pictures:
        words = [word for word in page.words if picture.holds(word.box)]
        if len(words) <= _FEW_WORDS and all(word.style.is_painted for word in words):
            bare_area += picture.width * picture.height
    if bare_area > _LARGE_PICTURE * page.width * page.height:
        return {Gap.PICTURE}
    return set()
