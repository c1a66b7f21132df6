"""Keeps the words of a PDF's page that a reader sees, each of them once.

A PDF can hold text that is white on white, blacked out, clipped, in a hidden layer or outside the
page. PDFium draws the page, and a word is dropped if its place in that picture is of one shade.
The other functions here find the few kinds of unseen text that this test misses.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfPage

from itiviz.data.structure.pdf.page import Box, Word
from itiviz.data.structure.pdf.shapes import Shapes

_LETTER = re.compile(r"[^\W_]")
_SMALLEST_SIZE = 2
_LEAST_CONTRAST = 12  # Of 255 shades of grey.
_BAND = 4  # In points. Copies of a word are looked for in its own band and the two beside it.
_LONGEST_SIDE = 2_000  # In pixels. An ordinary page is drawn at one pixel a point.


class Picture:
    """A page as PDFium draws it, in shades of grey from 0 for black to 255 for white."""

    def __init__(self, page: PdfPage) -> None:
        self._scale: float = min(1.0, _LONGEST_SIDE / max(page.get_size()))
        self._bitmap = page.render(
            scale=self._scale, grayscale=True, draw_annots=False, may_draw_forms=False
        )
        self._pixels: NDArray[np.uint8] = self._bitmap.to_numpy()

    def shades(self, box: Box) -> NDArray[np.uint8]:
        """Return the pixels within a box. There are none if it is outside the page."""
        left, top, right, bottom = [round(side * self._scale) if side > 0 else 0 for side in box]
        return self._pixels[top:bottom, left:right]

    def has_ink(self, box: Box) -> bool:
        shades = set(self.shades(box).tobytes())  # On so few pixels, this is faster than NumPy.
        return bool(shades) and max(shades) - min(shades) >= _LEAST_CONTRAST


def visible_words(words: list[Word], shapes: Shapes, picture: Picture) -> list[Word]:
    words = _painted_or_scanned(words, shapes.pictures)
    words = [word for word in words if _shows(word, picture)]
    words = _without_patched(words, shapes.fills)
    words = _without_copies(words)
    return _without_struck(words, shapes.rules)


def _painted_or_scanned(words: list[Word], pictures: list[Box]) -> list[Word]:
    """Keep unpainted words only on a scan, where they are the text of its picture."""
    painted = [word for word in words if word.style.is_painted]
    if len(painted) >= len(words) / 2:
        return painted
    return [
        word
        for word in words
        if word.style.is_painted or any(picture.holds(word.box) for picture in pictures)
    ]


def _shows(word: Word, picture: Picture) -> bool:
    size = word.style.size
    if size < _SMALLEST_SIZE or not word.text:
        return False
    if not word.style.has_own_font and max(word.text) > "\u024f":
        # This machine may have no font in which to draw letters other than Latin ones.
        return bool(picture.shades(word.box).size)
    left, top, right, bottom = word.box
    if _LETTER.search(word.text):
        # The ink of the lines above and below is left out.
        return picture.has_ink(Box(left, top + 0.2 * size, right, bottom - 0.2 * size))
    return picture.has_ink(Box(left, top, right, bottom + 1))


def _without_patched(words: list[Word], fills: list[tuple[int, Box]]) -> list[Word]:
    """Drop words that were painted over and then written on, as a PDF editor replaces text."""
    covered: set[int] = set()
    for order, fill in fills:
        below = [word for word in words if word.order < order and fill.holds(word.box)]
        if not below:
            continue
        above = [word.box for word in words if word.order > order and fill.holds(word.box)]
        for word in below:
            if any(_overlap(word.box, box) for box in above):
                covered.add(id(word))
    return [word for word in words if id(word) not in covered]


def _overlap(first: Box, second: Box) -> bool:
    return first.top < second.bottom and second.top < first.bottom and first.shares_column(second)


def _without_copies(words: list[Word]) -> list[Word]:
    """Keep one of the copies that imitate bold or a shadow, and mark it as bold."""
    by_place: dict[tuple[str, int], list[Word]] = defaultdict(list)
    originals = []
    for word in words:
        band = round(word.box.top / _BAND)
        for earlier in by_place.get((word.text, band), []):
            if _is_copy(word, earlier):
                earlier.style = earlier.style._replace(is_bold=True)
                break
        else:
            originals.append(word)
            for near in (band - 1, band, band + 1):
                by_place[word.text, near].append(word)
    return originals


def _is_copy(word: Word, earlier: Word) -> bool:
    reach = 0.2 * word.style.size
    if abs(word.box.top - earlier.box.top) > reach:
        return False
    return abs(word.box.left - earlier.box.left) < reach


def _without_struck(words: list[Word], rules: list[Box]) -> list[Word]:
    rows = {(word.box.top, word.box.bottom) for word in words}
    for rule in rules:
        height = rule.middle_y
        if rule.width <= rule.height or not any(top < height < bottom for top, bottom in rows):
            continue
        crossed = [word for word in words if _is_crossed(word, rule)]
        if crossed and _fits(rule, crossed):
            remains = {id(word): _unstruck_part(word, rule) for word in crossed}
            words = [remains.get(id(word), word) for word in words]
    return [word for word in words if word.text]


def _is_crossed(word: Word, rule: Box) -> bool:
    """Return whether a line goes through the middle of a word, and not under or over it."""
    depth = (rule.middle_y - word.box.top) / word.box.height
    return 0.3 < depth < 0.7 and word.box.shares_column(rule)


def _fits(rule: Box, crossed: list[Word]) -> bool:
    """Return whether a line ends where its words do, unlike a line of a chart's grid."""
    reach = 1.5 * crossed[0].style.size
    left = min(word.box.left for word in crossed)
    right = max(word.box.right for word in crossed)
    return left - reach < rule.left and rule.right < right + reach


def _unstruck_part(word: Word, rule: Box) -> Word:
    """Return the word without the letters under the line, taking them to be equally wide."""
    if not word.text:
        return word
    letter_width = word.box.width / len(word.text)
    start = max(0, round((rule.left - word.box.left) / letter_width))
    end = max(0, round((rule.right - word.box.left) / letter_width))
    return replace(word, text=word.text[:start] + word.text[end:])
