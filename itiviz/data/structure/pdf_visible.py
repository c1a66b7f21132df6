"""Keeps the words of a PDF's page that a reader sees, each of them once.

A PDF can hold text that is white on white, blacked out, clipped, in a hidden layer or outside the
page. PDFium draws the page, and a word is dropped if its place in that picture is of one shade.
The other functions here find the few kinds of unseen text that this test misses.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfPage

from itiviz.data.structure.pdf_page import Box, Word
from itiviz.data.structure.pdf_shapes import Shapes

_SMALLEST_SIZE = 2
_LEAST_CONTRAST = 12  # Of 255 shades of grey.
_LONGEST_SIDE = 2_000  # In pixels. An ordinary page is drawn at one pixel a point.


def visible_words(page: PdfPage, words: list[Word], shapes: Shapes) -> list[Word]:
    if not words:
        return []
    scale = min(1.0, _LONGEST_SIDE / max(page.get_size()))
    bitmap = page.render(scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False)
    pixels = bitmap.to_numpy()

    words = _painted_or_scanned(words, shapes.pictures)
    words = [word for word in words if _shows(word, pixels, scale)]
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


def _shows(word: Word, pixels: NDArray[np.uint8], scale: float) -> bool:
    size = word.style.size
    if size < _SMALLEST_SIZE or not word.text:
        return False
    left, top, right, bottom = word.box
    if any(letter.isalnum() for letter in word.text):  # Its neighbours' ink is left out.
        top += 0.2 * size
        bottom -= 0.2 * size
    rows = slice(max(0, round(top * scale)), max(0, round(bottom * scale) + 1))
    columns = slice(max(0, round(left * scale)), max(0, round(right * scale)))
    area = pixels[rows, columns]
    if not area.size:
        return False
    if not word.style.has_own_font and max(word.text) > "\u024f":
        return True  # This machine may have no font to draw letters other than Latin ones.
    return bool(area.max() - area.min() >= _LEAST_CONTRAST)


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
    by_text: dict[str, list[Word]] = defaultdict(list)
    originals = []
    for word in words:
        for earlier in by_text[word.text]:
            if _is_copy(word, earlier):
                earlier.style = earlier.style._replace(is_bold=True)
                break
        else:
            by_text[word.text].append(word)
            originals.append(word)
    return originals


def _is_copy(word: Word, earlier: Word) -> bool:
    reach = 0.2 * word.style.size
    if abs(word.box.top - earlier.box.top) > reach:
        return False
    return abs(word.box.left - earlier.box.left) < reach


def _without_struck(words: list[Word], rules: list[Box]) -> list[Word]:
    for rule in rules:
        if rule.width <= rule.height:
            continue
        height = rule.middle_y
        crossed = [word for word in words if word.box.top < height < word.box.bottom]
        crossed = [word for word in crossed if _is_crossed(word, rule)]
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
