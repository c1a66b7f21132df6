"""Reads one page of a PDF with PDFium, the library that shows PDFs in Chrome.

1. Form fields, stamps and typed notes are merged into the page, as they are when it is printed.
2. The page is turned to each direction in which it has text, so that sideways text is upright.
3. Words that a reader would not see are dropped.
4. What is visible and cannot be read is noted.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any

from pypdfium2 import PdfDocument, PdfPage, raw

from itiviz.data.structure.pdf_page import Box, Field, Page, Word, text_of
from itiviz.data.structure.pdf_shapes import Shapes, count_objects, read_shapes, upright_matrix
from itiviz.data.structure.pdf_visible import visible_words
from itiviz.data.structure.pdf_words import read_words

_UNSEEN_ANNOTATIONS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX)
_LARGE_PICTURE = 0.1  # Of the page's area.
_SCAN_WORDS = 20  # A picture with more words on it is a background, or a recognised scan.
_DRAWING_PATHS = 20


class Gap(Enum):
    """Something visible that was not read. Each value goes into a notice."""

    NO_TEXT = "has pictures and no text"
    PICTURE = "has large pictures, which were not read,"
    SLANTED = "has slanted text, such as a watermark, which was not read,"
    UNDECODED = "has text in a font that cannot be decoded"
    DAMAGED = "is damaged, and could not be read,"


def read_page(document: PdfDocument, index: int) -> tuple[list[Page], set[Gap]]:
    """Return the page once for each direction in which it has text, and what was not read."""
    page = document[index]
    fields: list[Field] = []
    printed_objects = None
    if _has_visible_annotations(page):
        printed_objects = count_objects(page)
        fields = list(_fields(page))
        page = _flattened(document, index, page)

    views = []
    gaps = set()
    shown_rotation = page.get_rotation()
    turns = [0]
    for turn in turns:
        page.set_rotation((shown_rotation + turn) % 360)
        shapes = read_shapes(page)
        text = read_words(page, shapes.text_order)
        words = visible_words(page, text.words, shapes)
        if turn == 0:
            turns.extend(sorted(text.turns))
            gaps = _picture_gaps(page, shapes, words)
        if text.has_slanted_words:
            gaps.add(Gap.SLANTED)
        if text.undecoded_words > 2:
            gaps.add(Gap.UNDECODED)
        if words:
            view = Page(index + 1, page.get_height(), words, shapes.rules, shapes.dots, [])
            if printed_objects is not None and not any(earlier.fields for earlier in views):
                view = _with_fields(view, page, fields, printed_objects)
            views.append(view)
    page.close()

    if views:
        gaps.discard(Gap.NO_TEXT)
    elif Gap.NO_TEXT in gaps:
        gaps.discard(Gap.PICTURE)
    return views, gaps


def _picture_gaps(page: PdfPage, shapes: Shapes, words: list[Word]) -> set[Gap]:
    gaps = set()
    if not words and (shapes.pictures or shapes.paths > _DRAWING_PATHS):
        gaps.add(Gap.NO_TEXT)
    bare_area = 0.0
    for picture in shapes.pictures:
        if sum(picture.holds(word.box) for word in words) <= _SCAN_WORDS:
            bare_area += picture.width * picture.height
    if bare_area > _LARGE_PICTURE * page.get_width() * page.get_height():
        gaps.add(Gap.PICTURE)
    return gaps


def _annotations(page: PdfPage) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _has_visible_annotations(page: PdfPage) -> bool:
    kinds = [raw.FPDFAnnot_GetSubtype(annotation) for annotation in _annotations(page)]
    return any(kind not in _UNSEEN_ANNOTATIONS for kind in kinds)


def _flattened(document: PdfDocument, index: int, page: PdfPage) -> PdfPage:
    """Merge the annotations into the page, and return it loaded anew. No file is changed."""
    page.render(scale=0.01)  # Drawing the page gives a look to the annotations that have none.
    for annotation in _annotations(page):
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN
        if is_hidden or raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_POPUP:
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[index]


def _fields(page: PdfPage) -> Iterator[Field]:
    """Yield the page's fields, with boxes in the PDF's own coordinates.

    A value is left empty if it is to be read from the page, which shows it with its formatting.
    """
    form = page.formenv
    if not form:
        return
    for annotation in _annotations(page):
        if raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN:
            continue
        kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
        if kind in _TICKS:
            value = "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
        elif kind == raw.FPDF_FORMFIELD_LISTBOX:  # The page shows the other options too.
            value = ", ".join(_chosen_options(form, annotation)) or " "
        elif kind in _TYPED:
            value = ""
        else:
            continue
        sides = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, sides)
        tooltip = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
        yield Field(Box(sides.left, sides.bottom, sides.right, sides.top), value, tooltip)


def _chosen_options(form: Any, annotation: Any) -> Iterator[str]:
    for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation)):
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, index):
            yield _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, index)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that write UTF-16 text into a buffer."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _with_fields(view: Page, page: PdfPage, fields: list[Field], printed_objects: int) -> Page:
    """Move the words that each field shows from the page into that field's value."""
    matrix = upright_matrix(page)
    added = [word for word in view.words if word.order >= printed_objects]
    taken: set[int] = set()
    filled = []
    for field in fields:
        box = Box(*matrix.on_rect(*field.box))
        shown = [word for word in added if box.holds(word.box)]
        taken.update(id(word) for word in shown)
        filled.append(Field(box, (field.value or text_of(shown)).strip(), field.tooltip))
    words = [word for word in view.words if id(word) not in taken]
    return replace(view, words=words, fields=filled)
