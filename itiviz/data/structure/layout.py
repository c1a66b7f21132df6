"""The structure of a PDF that has no tags, from the sizes and places of its letters."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from itiviz.data.files.cells import tidy
from itiviz.data.structure import grids
from itiviz.data.structure.blocks import UNRANKED, Block, is_title_like
from itiviz.data.structure.grids import Cell, Grid

_MARKER = re.compile(r"(?:([•·▪◦‣●○■\uf000-\uf0ff])\s*|(?:[-–*o]|\d{1,2}[.)]|\(?[a-z]\))\s+)")
_EDGE, _MARGIN, _NEAR = 0.035, 0.09, 20


class Glyph(NamedTuple):
    """`text` starts with a space where there is a gap before it. `mark` ties it to a tag."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    is_bold: bool
    mark: int | None


@dataclass(frozen=True)
class Line:
    """`pieces` are its (left, right, text) between wide gaps."""

    pieces: list[tuple[float, float, str]]
    top: float
    size: float
    is_bold: bool
    page: int
    in_margin: bool

    @property
    def text(self) -> str:
        return " ".join(text for *_, text in self.pieces)

    @property
    def left(self) -> float:
        return self.pieces[0][0]

    @property
    def right(self) -> float:
        return self.pieces[-1][1]


Part = Line | Grid


def parts(page: Any, glyphs: Sequence[Glyph]) -> list[Part]:
    """A page's lines, and its ruled tables in their places."""
    tables = [t for t in page.find_tables() if len(t.rows) > 1 and len(t.columns) > 1]
    dots = [
        s
        for s in page.curves + page.rects
        if 1.5 < s["width"] < 7 and abs(s["width"] - s["height"]) < 1
    ]
    found: list[Part] = []
    waiting = dict(enumerate(tables))
    for index, own in groupby(glyphs, lambda glyph: _holder([t.bbox for t in tables], glyph)):
        if index is None:
            found += _lines(list(own), page, dots)
        elif table := waiting.pop(index, None):
            found.append(_ruled(table.cells, glyphs, page.page_number))
    return found


def _holder(boxes: Sequence[Sequence[float]], glyph: Glyph) -> int | None:
    return _box_at(boxes, (glyph.left + glyph.right) / 2, (glyph.top + glyph.bottom) / 2)


def _box_at(boxes: Sequence[Sequence[float]], x: float, y: float) -> int | None:
    return next((i for i, b in enumerate(boxes) if b[0] <= x < b[2] and b[1] <= y < b[3]), None)


def _ruled(boxes: Sequence[Sequence[float]], glyphs: Sequence[Glyph], page: int) -> Grid:
    held: dict[int | None, list[Glyph]] = {}
    for glyph in glyphs:
        held.setdefault(_holder(boxes, glyph), []).append(glyph)
    cells = {i: Cell(_text(own), is_bold(own), page) for i, own in held.items() if i is not None}
    lefts, tops = (sorted({box[side] for box in boxes}) for side in (0, 1))
    places = ([_box_at(boxes, x, y) for x in lefts] for y in tops)
    return [[cells.get(-1 if i is None else i) or Cell() for i in row] for row in places]


def _text(glyphs: Sequence[Glyph]) -> str:
    return tidy("".join(glyph.text for glyph in glyphs))


def is_bold(glyphs: Sequence[Glyph]) -> bool:
    return all(glyph.is_bold for glyph in glyphs if glyph.text.strip())


def _cut(glyphs: list[Glyph], gaps: list[bool]) -> list[list[Glyph]]:
    ends = [0, *(i for i, is_gap in enumerate(gaps, 1) if is_gap), len(glyphs)]
    return [glyphs[start:end] for start, end in pairwise(ends)]


def in_lines(glyphs: list[Glyph]) -> list[list[Glyph]]:
    return _cut(glyphs, [abs(a.bottom - b.bottom) > a.size / 2 for a, b in pairwise(glyphs)])


def _lines(glyphs: list[Glyph], page: Any, dots: list[dict[str, float]]) -> Iterator[Line]:
    """`dots` are small shapes, as which a browser draws its bullets."""
    for own in in_lines(glyphs):
        if _text(own) and _EDGE < own[0].top / page.height < 1 - _EDGE:
            gaps = [
                b.left - a.right > a.size and not _MARKER.fullmatch(f"{_text(own[:i])} ")
                for i, (a, b) in enumerate(pairwise(own), 1)
            ]
            pieces = [(p[0].left, p[-1].right, _text(p)) for p in _cut(own, gaps) if _text(p)]
            first, (left, right, text) = own[0], pieces[0]
            if any(
                first.top < d["top"] < first.bottom and 0 < left - d["x1"] < 2 * first.size
                for d in dots
            ):
                pieces[0] = left, right, f"• {text}"
            size = round(Counter(glyph.size for glyph in own).most_common(1)[0][0], 1)
            in_margin = not _MARGIN < own[0].top / page.height < 1 - _MARGIN
            yield Line(pieces, own[0].top, size, is_bold(own), page.page_number, in_margin)


def blocks(pages: Sequence[Sequence[Part]]) -> Iterator[Block]:
    kept = _without_margins([part for page in pages for part in page])
    lines = [part for part in kept if isinstance(part, Line)]
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    ranks = sorted((size for size in sizes if size > 1.03 * body), reverse=True)
    for is_text, run in groupby(_with_unruled(kept), lambda part: isinstance(part, Line)):
        own = list(run)
        if is_text:
            yield from _of_lines([part for part in own if isinstance(part, Line)], ranks)
        else:  # One table, which may go on over a page.
            yield from grids.cells([r for part in own if not isinstance(part, Line) for r in part])


def _without_margins(found: list[Part]) -> list[Part]:
    """Running heads and page numbers, which come again but for their digits."""
    keys = [
        (re.sub(r"\d", "", p.text), round(p.top)) if isinstance(p, Line) and p.in_margin else None
        for p in found
    ]
    counts = Counter(keys)
    return [part for part, key in zip(found, keys, strict=True) if not key or counts[key] < 2]


def _with_unruled(found: list[Part]) -> Iterator[Part]:
    """Lines in a row that have wide gaps are a table, with the columns of its fullest line."""
    for is_gapped, run in groupby(found, lambda p: isinstance(p, Line) and len(p.pieces) > 1):
        lines = [part for part in own if isinstance(part, Line)] if (own := list(run)) else []
        if not is_gapped or len(lines) < 2:
            yield from own
            continue
        columns = max((line.pieces for line in lines), key=len)
        yield [_unruled_row(line, [(a + b) / 2 for a, b, _ in columns]) for line in lines]


def _unruled_row(line: Line, middles: list[float]) -> list[Cell]:
    texts = [text for *_, text in line.pieces]
    if len(texts) < len(middles):
        texts = [""] * len(middles)
        for left, right, text in line.pieces:
            distances = [abs((left + right) / 2 - middle) for middle in middles]
            texts[distances.index(min(distances))] += f" {text}"
    return [Cell(text.strip(), line.is_bold, line.page) for text in texts]


def _of_lines(lines: list[Line], ranks: list[float]) -> Iterator[Block]:
    paragraphs, indents = [lines[:1]], [min(line.left for line in lines)]
    for i, (above, line) in enumerate(pairwise(lines)):
        near = (each for each in lines[max(0, i - _NEAR) : i + _NEAR] if each.size == above.size)
        edge = max(each.right for each in near if each.left <= above.right)  # Of its column.
        if not _goes_on(above, line, edge):
            paragraphs.append([])
        paragraphs[-1].append(line)
    leads_on = False
    for first, *rest in paragraphs:
        text = re.sub(r"(?<=\w-)\n", "", "\n".join(line.text for line in (first, *rest)))
        text, marker = text.replace("\n", " "), _MARKER.match(text)
        if (first.size in ranks and len(text) < 200) or (first.is_bold and is_title_like(text)):
            level = min(ranks.index(first.size) + 1, UNRANKED) if first.size in ranks else UNRANKED
            indents, leads_on = [first.left], False
            yield Block("heading", text, level, first.page)
            continue
        left = min(line.left for line in (first, *rest))
        is_next_column = left > indents[-1] + 8 * first.size
        if is_next_column or not (marker or leads_on):  # A paragraph may be indented too.
            indents = []
        indents = [*(each for each in indents if each < left - first.size / 2), left]
        depth = max(len(indents) - 1, bool(marker))
        leads_on = bool(depth) or text.endswith(":")
        yield Block(
            "item" if depth else "text", text[marker.end() if marker else 0 :], depth, first.page
        )


def _goes_on(above: Line, line: Line, edge: float) -> bool:
    """Whether the line above was wrapped, rather than ended."""
    marker = _MARKER.match(line.text)
    if (above.size, above.is_bold) != (line.size, line.is_bold) or (marker and marker[1]):
        return False
    if line.top - above.top > 1.8 * line.size:
        return False
    is_full = above.right + (len(line.text.split()[0]) + 2) * 0.6 * line.size > edge
    return is_full and not marker
