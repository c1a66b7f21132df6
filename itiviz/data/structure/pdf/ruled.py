"""Finds the tables whose cells are ruled, by giving a page's lines to pdfplumber."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pdfplumber import table as plumber

from itiviz.data.structure.grids import Cell
from itiviz.data.structure.pdf.page import Box, Word, box_around, is_bold, text_of

Table = list[list[Cell]]

_TOLERANCE = 3  # Lines that come this near to each other meet.
_TALLEST_ROW = 60
_MOST_CROSSINGS = 10_000  # A denser grid is a drawing, and would take minutes to search.


@dataclass
class RuledTable:
    """The boxes of a table's cells, with the words that were put into each."""

    box: Box
    cells: list[Box]
    words: dict[Box, list[Word]] = field(default_factory=dict)

    def cell_at(self, box: Box) -> Box | None:
        if not self.box.holds(box):
            return None
        return next((cell for cell in self.cells if cell.holds(box)), None)

    def rows(self, page: int) -> Table:
        """Return the cells row by row. A merged cell is in every place that it covers."""
        lefts = sorted({box.left for box in self.cells})
        tops = sorted({box.top for box in self.cells})
        rows = [[Cell() for _ in lefts] for _ in tops]
        for box, words in self.words.items():
            cell = Cell(text_of(words), is_bold(words), page)
            columns = [index for index, left in enumerate(lefts) if box.left <= left < box.right]
            for row, top in zip(rows, tops, strict=True):
                if box.top <= top < box.bottom:
                    for column in columns:
                        row[column] = cell
        return [row for row in rows if any(cell.text for cell in row)]


def ruled_tables(rules: Sequence[Box]) -> list[RuledTable]:
    edges = plumber.merge_edges([_edge(rule) for rule in rules], *[_TOLERANCE] * 4)
    edges = [edge for edge in edges if max(edge["width"], edge["height"]) > _TOLERANCE]
    vertical = sum(edge["orientation"] == "v" for edge in edges)
    if vertical * (len(edges) - vertical) > _MOST_CROSSINGS:
        return []
    crossings = plumber.edges_to_intersections(edges, _TOLERANCE, _TOLERANCE)
    tables = []
    for corners in plumber.cells_to_tables(plumber.intersections_to_cells(crossings)):
        cells = [Box(*cell) for cell in corners]
        columns = len({cell.left for cell in cells})
        rows = len({cell.top for cell in cells})
        box = box_around(cells)
        is_leftover_row = columns > 2 and box.height < _TALLEST_ROW  # As on a table's last page.
        if (columns > 1 and rows > 1) or is_leftover_row:
            tables.append(RuledTable(box, cells))
    return tables


def _edge(rule: Box) -> dict[str, Any]:
    """Return a rule in the form that pdfplumber takes."""
    if rule.width > rule.height:
        box, orientation = rule._replace(top=rule.middle_y, bottom=rule.middle_y), "h"
    else:
        box, orientation = rule._replace(left=rule.middle_x, right=rule.middle_x), "v"
    return {
        "orientation": orientation,
        "x0": box.left,
        "x1": box.right,
        "top": box.top,
        "bottom": box.bottom,
        "width": box.width,
        "height": box.height,
    }
