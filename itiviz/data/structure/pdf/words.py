"""Gathers the letters that PDFium finds on a page into words.

PDFium decodes the fonts, spells out ligatures and finds the spaces. Each call to it takes time, so
a word's style is read from its first letter only.
"""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pypdfium2 import PdfPage, raw

from itiviz.data.structure import formulas
from itiviz.data.structure.pdf.page import TICKED, UNTICKED, Box, Style, Word
from itiviz.data.structure.pdf.shapes import address, opacity, upright_matrix

_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi$|-mediital|cmbx|sfbx|-bd", re.IGNORECASE)
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_LINE_END_HYPHEN = 2  # PDFium gives this code for a hyphen that ends a line.
_GREATEST_SKEW = 10  # In degrees. The recognised text of a scan can be a little crooked.
_WINGDINGS = {"\uf0fe": TICKED, "\uf0fd": TICKED, "\uf0a8": UNTICKED, "\uf0fc": "✓", "\uf0fb": "✗"}


@dataclass
class PageText:
    """The words that are upright on a page, and what else was found.

    `turns` has the clockwise turns of the page, in degrees, that would make other words upright.
    """

    words: list[Word] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    has_slanted_words: bool = False
    undecoded_words: int = 0


@dataclass(slots=True)
class _Letters:
    """Neighbouring letters on one baseline. `first` and `last` are PDFium's indexes of them.

    `space_before` is its index of the space or line break before them, if there is one.
    """

    text: str
    first: int
    last: int
    baseline: float
    space_before: int | None


def read_words(page: PdfPage, text_order: dict[int, int]) -> PageText:
    """Read the words that are upright at the page's present rotation, whether seen or not."""
    found = PageText()
    reader = _Reader(page, text_order)
    for letters in reader.letters():
        angle, scale = reader.angle_and_scale(letters.first)
        turn = 90 * round(angle / 90)
        if abs(angle - turn) > _GREATEST_SKEW:
            found.has_slanted_words = True
        elif turn:
            found.turns.add(turn % 360)
        elif reader.is_undecoded(letters):
            found.undecoded_words += 1
        else:
            word = reader.word(letters, scale)
            if found.words:
                _relate(found.words[-1], word, follows_space=letters.space_before is not None)
            found.words.append(word)

    if sum(word.was_moved for word in found.words) > 0.8 * len(found.words):
        for word in found.words:  # TeX types no spaces, and moves every word.
            word.was_moved = False
    return found


def _relate(previous: Word, word: Word, *, follows_space: bool) -> None:
    """Attach a word that touches the previous one, and raise it if it is a superscript."""
    size = max(previous.style.size, word.style.size)
    rise = previous.box.bottom - word.box.bottom
    gap = word.box.left - previous.box.right
    if rise < -0.8 * size and gap < 0 and _breaks_at_dash(previous.text, word.text):
        word.is_attached = True
    if abs(rise) > 0.8 * size or abs(gap) > 0.15 * size:
        return
    is_same_size = abs(previous.style.size - word.style.size) < 0.1 * size
    word.is_attached = not (follows_space and is_same_size)
    if word.style.size < 0.9 * size and rise > 0.2 * size:
        word.text = formulas.raised(word.text)


def _breaks_at_dash(line_end: str, line_start: str) -> bool:
    """Return whether a line was broken at a dash that has no spaces around it, as in "5–15"."""
    return bool(re.search(r"\w[–—]$", line_end) or re.match(r"—\w", line_start))


class _Reader:
    """Asks PDFium about the letters of one page."""

    def __init__(self, page: PdfPage, text_order: dict[int, int]) -> None:
        self._text_page = page.get_textpage()
        self._handle = self._text_page.raw
        self._upright = upright_matrix(page)
        self._text_order = text_order
        self._fonts: dict[int, tuple[bool, bool]] = {}
        self._styles: dict[Style, Style] = {}  # Words share their styles, which saves memory.

    def letters(self) -> Iterator[_Letters]:
        """Yield the page's letters in groups, which end at a space or a change of baseline."""
        x, y = ctypes.c_double(), ctypes.c_double()
        x_pointer, y_pointer = ctypes.pointer(x), ctypes.pointer(y)
        down = y if self._upright.d else x
        group = None
        space = None
        for index in range(self._text_page.count_chars()):
            letter = _decoded(raw.FPDFText_GetUnicode(self._handle, index))
            if letter.isspace():
                space = index if space is None else space
                continue
            raw.FPDFText_GetCharOrigin(self._handle, index, x_pointer, y_pointer)
            if group and space is None and abs(down.value - group.baseline) < 1:
                if letter != group.text[-1] or not self._is_overprinted(group.last, index):
                    group.text += letter
                group.last = index
                group.baseline = down.value
                continue
            if group:
                yield group
            group = _Letters(letter, index, index, down.value, space)
            space = None
        if group:
            yield group

    def angle_and_scale(self, index: int) -> tuple[float, float]:
        """Return a letter's anticlockwise angle in degrees, and how much its font is enlarged."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        right = matrix.a * self._upright.a + matrix.b * self._upright.c
        down = matrix.a * self._upright.b + matrix.b * self._upright.d
        area = abs(matrix.a * matrix.d - matrix.b * matrix.c)
        return math.degrees(math.atan2(-down, right)), area / (math.hypot(right, down) or 1)

    def is_undecoded(self, letters: _Letters) -> bool:
        """Return whether the word's font fails to say which letters its shapes stand for."""
        if not raw.FPDFText_HasUnicodeMapError(self._handle, letters.last):
            return False
        if len(letters.text) == 1 and not letters.text.isalnum():  # It may well be a bullet.
            return False
        is_plain = re.fullmatch(r"\W*(?:[A-Z]?[a-z]+|[A-Z]+|[\d.,]+)\W*", letters.text, re.ASCII)
        drawn = raw.FPDFText_GetTextObject(self._handle, letters.first)
        # A font of bitmaps names no letters, but its codes are usually those of ASCII.
        return not (is_plain and not _font_name(raw.FPDFTextObj_GetFont(drawn)))

    def word(self, letters: _Letters, scale: float) -> Word:
        first, last = self._letter_box(letters.first), self._letter_box(letters.last)
        size = abs(raw.FPDFText_GetFontSize(self._handle, letters.first)) * scale
        if first.height > 3 * size:  # A font of bitmaps has a scale of its own.
            size = first.height
        _, baseline = self._upright.on_point(letters.baseline, letters.baseline)
        left, right = min(first.left, last.left), max(first.right, last.right)
        box = Box(left, baseline - 0.8 * size, right, baseline + 0.2 * size)

        drawn = raw.FPDFText_GetTextObject(self._handle, letters.first)
        if not drawn:
            return Word(_cleaned(letters.text), box, Style(round(size, 1)))
        mark = raw.FPDFPageObj_GetMarkedContentID(drawn)
        order = self._text_order.get(address(drawn), 0)
        style = self._style(drawn, size)
        word = Word(_cleaned(letters.text), box, style, order, mark if mark >= 0 else None)
        if letters.space_before is not None:
            word.was_moved = raw.FPDFText_IsGenerated(self._handle, letters.space_before) == 1
        return word

    def _style(self, drawn: Any, size: float) -> Style:
        font = raw.FPDFTextObj_GetFont(drawn)
        key = address(font)
        if key not in self._fonts:
            is_embedded = bool(raw.FPDFFont_GetIsEmbedded(font))
            self._fonts[key] = bool(_BOLD_FONT.search(_font_name(font))), is_embedded
        is_bold, is_embedded = self._fonts[key]

        mode = raw.FPDFTextObj_GetTextRenderMode(drawn)
        is_outlined = mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE  # This imitates a bold font.
        is_painted = mode not in _UNPAINTED and opacity(drawn) > 0
        style = Style(round(size, 1), is_bold or is_outlined, is_painted, is_embedded)
        return self._styles.setdefault(style, style)

    def _letter_box(self, index: int) -> Box:
        sides = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._handle, index, sides)
        x0, y0 = self._upright.on_point(sides.left, sides.top)
        x1, y1 = self._upright.on_point(sides.right, sides.bottom)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

    def _is_overprinted(self, previous: int, index: int) -> bool:
        """Return whether a letter is drawn again just beside itself, which imitates bold.

        The letters of a ligature, such as "ff", share exactly one place.
        """
        first, second = self._letter_box(previous), self._letter_box(index)
        return first != second and abs(second.left - first.left) < 0.35 * first.width


def _decoded(code: int) -> str:
    if code == _LINE_END_HYPHEN:
        return "-"
    return chr(code) if code <= 0x10FFFF else "\ufffd"


def _cleaned(text: str) -> str:
    """Join the halves of a letter such as an emoji, and drop codes that stand for no letter."""
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", "", _WINGDINGS.get(text, text))


def _font_name(font: Any) -> bytes:
    name = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    return name.value
