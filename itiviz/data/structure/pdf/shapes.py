"""Lists what PDFium finds on a page besides its letters: lines, filled areas and pictures."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pypdfium2 import PdfMatrix, PdfPage, raw

from itiviz.data.structure.pdf.page import Box

_THICKEST_RULE = 3
_RECTANGLE_POINTS = 5
_MOST_POINTS = 2_000  # A longer path is a drawing, and not the frame of a table.


@dataclass
class Shapes:
    """The shapes of one page, in the order of their drawing.

    `squares` are the small outlines that could be boxes to tick. `fills` has each opaque area with
    its place in the order. `text_order` has that place for each text object, by its `address`.
    """

    rules: list[Box] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)
    squares: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    fills: list[tuple[int, Box]] = field(default_factory=list)
    text_order: dict[int, int] = field(default_factory=dict)
    objects: int = 0
    paths: int = 0


def upright_matrix(page: PdfPage) -> PdfMatrix:
    """Return the matrix from the PDF's own coordinates to those of the page as it is shown."""
    left, bottom, right, top = page.get_bbox()
    by_rotation = {
        0: PdfMatrix(1, 0, 0, -1, -left, top),
        90: PdfMatrix(0, 1, 1, 0, -bottom, -left),
        180: PdfMatrix(-1, 0, 0, 1, right, -bottom),
        270: PdfMatrix(0, -1, -1, 0, top, right),
    }
    return by_rotation[page.get_rotation()]


def address(pointer: Any) -> int:
    """Return a number that identifies one of PDFium's objects."""
    return ctypes.addressof(pointer.contents)


def opacity(drawn: Any) -> int:
    """Return the opacity of the colour that fills an object, from 0 to 255."""
    red, green, blue = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
    alpha = ctypes.c_uint(255)
    raw.FPDFPageObj_GetFillColor(drawn, red, green, blue, alpha)
    return alpha.value


def read_shapes(page: PdfPage) -> Shapes:
    shapes = Shapes()
    for order, (drawn, kind, matrix) in enumerate(_objects(page)):
        shapes.objects += 1
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            shapes.text_order[address(drawn)] = order
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            shapes.pictures.append(_bounds(drawn, matrix))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(shapes, drawn, matrix, order)
    return shapes


def _objects(page: PdfPage) -> Iterator[tuple[Any, int, PdfMatrix]]:
    """Yield each object in the order of drawing, with its kind and the matrix that places it."""
    matrix = upright_matrix(page)
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        yield from _unpacked(raw.FPDFPage_GetObject(page.raw, index), matrix)


def _unpacked(drawn: Any, matrix: PdfMatrix) -> Iterator[tuple[Any, int, PdfMatrix]]:
    kind = raw.FPDFPageObj_GetType(drawn)
    if kind != raw.FPDF_PAGEOBJ_FORM:  # PDF calls a group of objects a "form".
        yield drawn, kind, matrix
        return
    inner_matrix = _own_matrix(drawn).multiply(matrix)
    for index in range(raw.FPDFFormObj_CountObjects(drawn)):
        yield from _unpacked(raw.FPDFFormObj_GetObject(drawn, index), inner_matrix)


def _own_matrix(drawn: Any) -> PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(drawn, matrix)
    return PdfMatrix.from_raw(matrix)


def _bounds(drawn: Any, matrix: PdfMatrix) -> Box:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(drawn, *sides)
    return Box(*matrix.on_rect(*(side.value for side in sides)))


def _add_path(shapes: Shapes, path: Any, matrix: PdfMatrix, order: int) -> None:
    shapes.paths += 1
    box = _bounds(path, matrix)
    if 1.5 < box.width < 7 and abs(box.width - box.height) < 1:
        shapes.dots.append(box)
        return
    if min(box.width, box.height) <= _THICKEST_RULE:
        shapes.rules.append(box)
        return

    is_filled, is_stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, is_filled, is_stroked)
    points = raw.FPDFPath_CountSegments(path)
    if is_stroked.value and 7 <= box.width < 22 and abs(box.width - box.height) < 1:
        shapes.squares.append(box)
    if is_filled.value and points <= _RECTANGLE_POINTS and opacity(path) == 255:
        shapes.fills.append((order, box))
    if (is_stroked.value or points > _RECTANGLE_POINTS) and points < _MOST_POINTS:
        shapes.rules.extend(_straight_sides(path, _own_matrix(path).multiply(matrix)))


def _straight_sides(path: Any, matrix: PdfMatrix) -> Iterator[Box]:
    """Yield the horizontal and vertical stretches of a path."""
    x, y = ctypes.c_float(), ctypes.c_float()
    points = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        points.append((*matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)))

    for (x0, y0, _), (x1, y1, kind) in pairwise(points):
        box = Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
        shorter, longer = sorted((box.width, box.height))
        if kind == raw.FPDF_SEGMENT_LINETO and shorter < 1 and longer > _THICKEST_RULE:
            yield box
