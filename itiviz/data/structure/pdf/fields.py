"""Finds the fields of a PDF's form, and their values.

A PDF keeps its fields, stamps and typed notes apart from the page, as *annotations*, and calls a
field's annotation a *widget*. PDFium merges them into the page, so that a value is read as it is
shown: "15%", and not the stored 0.15.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pypdfium2 import PdfDocument, PdfPage, raw

from itiviz.data.structure.pdf.page import TICKED, UNTICKED, Box, Field, Page, text_of
from itiviz.data.structure.pdf.shapes import read_shapes, upright_matrix
from itiviz.data.structure.pdf.visible import Picture

_UNSEEN_KINDS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_PALE = 200  # A shade of grey. A darker square is a chart's key or a bullet, and no empty box.


@dataclass(frozen=True)
class _Widget:
    """`box` is in the PDF's own coordinates. `value` is None if it is to be read from the page."""

    box: Box
    tooltip: str
    value: str | None = None
    is_button: bool = False


@dataclass(frozen=True)
class Annotations:
    """What tells a page's annotations from its own content, once they are merged.

    The counts of objects and rules are from before the merging.
    """

    widgets: list[_Widget]
    own_objects: int
    own_rules: int


def flattened(document: PdfDocument, index: int) -> tuple[PdfPage, Annotations | None]:
    """Return a page with its visible annotations merged into it. The file is not changed."""
    page = document[index]
    if all(raw.FPDFAnnot_GetSubtype(item) in _UNSEEN_KINDS for item in _annotations(page)):
        return page, None

    shapes = read_shapes(page)
    widgets = []
    page.render(scale=0.01)  # Drawing the page gives a look to the annotations that have none.
    for annotation in _annotations(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN or kind == raw.FPDF_ANNOT_POPUP:
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
        elif kind == raw.FPDF_ANNOT_WIDGET:
            widgets.append(_widget(page.formenv, annotation))
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[index], Annotations(widgets, shapes.objects, len(shapes.rules))


def with_widgets(view: Page, page: PdfPage, annotations: Annotations) -> Page:
    """Move the words that each widget shows from the page into the value of a field."""
    matrix = upright_matrix(page)
    added = [word for word in view.words if word.order >= annotations.own_objects]
    taken: set[int] = set()
    fields = []
    for widget in annotations.widgets:
        box = Box(*matrix.on_rect(*widget.box))
        shown = [word for word in added if box.holds(word.box)]
        taken.update(id(word) for word in shown)
        if not widget.is_button:
            value = text_of(shown) if widget.value is None else widget.value
            fields.append(Field(box, value, widget.tooltip))
    words = [word for word in view.words if id(word) not in taken]
    return replace(view, words=words, rules=view.rules[: annotations.own_rules], fields=fields)


def with_drawn_ticks(view: Page, squares: list[Box], picture: Picture) -> Page:
    """Take small squares as boxes to tick, if any is marked. A printed form has no widgets."""
    ticks: list[Field] = []
    for square in squares:
        left, top, right, bottom = square
        margin = 0.35 * square.width
        inside = Box(left + margin, top + margin, right - margin, bottom - margin)
        shades = picture.shades(inside)
        label = text_of([word for word in view.words if square.holds(word.box)])
        is_known = any(field.box.holds(square) for field in [*view.fields, *ticks])
        if is_known or not shades.size or (label.isalnum() and label not in ("x", "X")):
            continue
        if picture.has_ink(inside):
            ticks.append(Field(square, TICKED))
        elif shades.min() > _PALE:
            ticks.append(Field(square, UNTICKED))

    if all(tick.value == UNTICKED for tick in ticks):
        return view
    words = [word for word in view.words if not any(tick.box.holds(word.box) for tick in ticks)]
    return replace(view, words=words, fields=[*view.fields, *ticks])


def _annotations(page: PdfPage) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _widget(form: Any, annotation: Any) -> _Widget:
    """Read a widget. `form` is None if the PDF has lost its list of fields, as merged ones can."""
    sides = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, sides)
    box = Box(sides.left, sides.bottom, sides.right, sides.top)
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    tooltip = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
    state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")

    if kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
        return _Widget(box, tooltip, is_button=True)
    if kind in _TICKS or (state and not form):
        is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, annotation)
        return _Widget(box, tooltip, TICKED if is_ticked else UNTICKED)
    if kind == raw.FPDF_FORMFIELD_LISTBOX:  # It shows the options that were not chosen too.
        return _Widget(box, tooltip, ", ".join(_chosen_options(form, annotation)))
    return _Widget(box, tooltip)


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
