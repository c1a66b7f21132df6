"""What a reader sees of one sheet of a workbook, and how its readers put that together."""

from dataclasses import dataclass, field

from itiviz.core import limits
from itiviz.core.errors import ItivizError

Area = tuple[int, int, int, int]
"""A top row and a left column, and the row and column just past the end. All count from 0."""


@dataclass(frozen=True)
class VisibleSheet:
    """A sheet, or a CSV file. It comes from the child process as JSON.

    Attributes:
        name: The sheet's name.
        lines: Each filled row's number, counted from 1, and its cells' texts. A cell that is merged
            down has its text in each row. A hidden column is there, but is blank.
        merges: The areas of the merged cells.
        hidden_rows: The rows that leave no gap although they are not in `lines`, counted from 0.
        hidden_columns: Likewise for the columns.
        bold_cells: The row and the column of each bold cell, counted from 0.
        paragraphs: The text boxes, the header and the footer.
    """

    name: str
    lines: list[tuple[int, list[str]]]
    merges: list[Area] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    bold_cells: list[tuple[int, int]] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)


class SheetBuilder:
    """Collects a sheet's cells in any order. Rows and columns count from 0."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.paragraphs: list[str] = []
        self._texts: dict[int, dict[int, str]] = {}  # By row, and then by column.
        self._bold_cells: list[tuple[int, int]] = []
        self._merges: list[Area] = []

    def add(self, row: int, column: int, text: str, *, is_bold: bool = False) -> None:
        if text.strip():
            self._texts.setdefault(row, {})[column] = text
            if is_bold:
                self._bold_cells.append((row, column))

    def merge(self, top: int, left: int, height: int, width: int) -> None:
        if height * width > 1:
            self._merges.append((top, left, top + height, left + width))

    def build(self) -> VisibleSheet:
        """Leave out what is hidden, and lay out the rest as rows of equal width."""
        merges = self._fill_merges()
        visible_rows = sorted(self._texts.keys() - self.hidden_rows)
        last_columns = [max(texts, default=0) for texts in self._texts.values()]
        width = max([0, *last_columns, *(right - 1 for *_, right in merges)]) + 1
        if len(visible_rows) * width > limits.SHEET_CELLS:
            raise ItivizError(
                f": the sheet {self.name!r} has {len(visible_rows):,} rows and reaches column "
                f"{width:,}; the limit is {limits.SHEET_CELLS:,} cells. "
                "Clear any stray cell far from the table."
            )
        lines = []
        for row in visible_rows:
            texts = [""] * width
            for column, text in self._texts[row].items():
                if column not in self.hidden_columns:
                    texts[column] = text
            if any(texts):
                lines.append((row + 1, texts))
        last_row = max(visible_rows, default=0)
        return VisibleSheet(
            self.name,
            lines,
            merges,
            hidden_rows=sorted(row for row in self.hidden_rows if row < last_row),
            hidden_columns=sorted(column for column in self.hidden_columns if column < width),
            bold_cells=self._bold_cells,
            paragraphs=[paragraph for paragraph in self.paragraphs if paragraph.strip()],
        )

    def _fill_merges(self) -> list[Area]:
        """Put each merged cell's text in its first visible column, in each of its filled rows.

        Return the areas of the merged cells that have text, from that column on.
        """
        last_row = max(self._texts, default=0)
        last_column = max((max(texts) for texts in self._texts.values()), default=0)
        areas = []
        for top, left, bottom, right in self._merges:
            text = self._texts.get(top, {}).pop(left, "")
            columns = range(left, min(right, last_column + 1))
            first = next((column for column in columns if column not in self.hidden_columns), None)
            if not text or first is None:
                continue
            rows = range(top, min(bottom, last_row + 1))
            for row in rows:
                if row in self._texts:
                    self._texts[row][first] = text
            areas.append((top, first, rows.stop, columns.stop))
        return areas
