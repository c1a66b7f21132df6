"""A table's cells, each with the names of its row and column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from itiviz.data.structure.blocks import Block

_MARKS = dict.fromkeys("✓✔☑✅", "Yes") | dict.fromkeys("✗✘✕❌×☒", "No")
_NUMBERING = re.compile(r"#|id|no\.?|nr\.?|number|code|sku|ref\.?|", re.IGNORECASE)
_NAME = re.compile(r"(?:\w+ )?name|item|product|model|title", re.IGNORECASE)
_NAMING_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Cell:
    """A merged cell is one object, in every place that it covers."""

    text: str = ""
    is_header: bool = False
    page: int | None = None


Grid = Sequence[Sequence[Cell]]


def cells(grid: Grid) -> Iterator[Block]:
    """A row with only its first cell is a caption for the rows below it."""
    rows = [row for row in grid if any(cell.text for cell in row)]
    full = [row for row in rows if not _is_caption(row)]
    header = _header(full)
    texts = [_texts(row) for row in header]
    body = [row for row in full if _texts(row) not in texts]  # Each page repeats the header.
    width = max(map(len, rows), default=0)
    titles = [_joined([row[i] for row in texts if i < len(row)], " ") for i in range(width)]
    naming, caption = _naming_columns(body, titles), ""
    for row in rows:
        if _is_caption(row):
            yield Block("text", row[0].text, page=row[0].page)
            caption = row[0].text if len(row[0].text) < 80 and len(full) > 1 else ""
        elif _texts(row) not in texts:
            yield from _of_row(row, titles, naming, caption if header else "")


def _of_row(
    row: Sequence[Cell], titles: list[str], naming: list[int], caption: str
) -> Iterator[Block]:
    own = [(row[i].text, titles[i]) for i in naming if i < len(row)]
    name = _joined(
        [caption, *(f"{title} {t}" if t.isdecimal() or " " in title else t for t, title in own)],
        ", ",
    )
    values = [(cell, titles[i]) for i, cell in enumerate(row) if i not in naming and cell.text]
    for cell, title in values:
        text = _MARKS.get(cell.text.rstrip("\ufe0f"), cell.text)
        yield Block("cell", text, page=cell.page, names=_joined((name, title), ", "))
    if not values:
        yield Block("cell", name, page=row[0].page, names=titles[naming[0]])


def _texts(row: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in row]


def _joined(texts: Sequence[str], joint: str) -> str:
    return joint.join(text.strip() for text, _ in groupby(filter(None, texts)))


def _is_caption(row: Sequence[Cell]) -> bool:
    return len(set(row)) == 1 or (len(row) > 2 and not any(cell.text for cell in row[1:]))


def _header(rows: Grid) -> Grid:
    """Where none is marked, the first row, unless the table is a list of names and values."""
    marked = list(takewhile(lambda row: all(c.is_header or not c.text for c in row), rows))
    if (
        len(marked) < 2 < len(rows)
        and rows[0][0] is rows[1][0]
        and len(set(rows[0])) < len(rows[0])
    ):
        return rows[:2]  # Its corner is merged down, and a name across.
    if 0 < len(marked) < len(rows) or len(rows) < 2:
        return marked[: len(rows) - 1]
    first, *rest = (any(map(str.isdigit, row[-1].text)) for row in rows)
    is_pairs = len(set(rows[0])) == 2 and (rows[0][0].is_header or first or not all(rest))
    return [] if is_pairs else rows[:1]


def _naming_columns(body: Grid, titles: list[str]) -> list[int]:
    """As many as it takes to tell the rows apart. A row's number does not name it."""
    named = [i for i, title in enumerate(titles) if _NAME.fullmatch(title)]
    order = list(dict.fromkeys((*named[:1], *range(len(titles)))))
    first = 2 if len(titles) > 2 and titles[1] and _is_numbering(body, titles[order[0]]) else 1
    for count in range(first, min(_NAMING_COLUMNS + 1, len(titles))):
        names = {tuple(row[i].text for i in order[:count] if i < len(row)) for row in body}
        if len(names) == len(body):
            return order[:count]
    return order[:first]


def _is_numbering(body: Grid, title: str) -> bool:
    return bool(_NUMBERING.fullmatch(title)) and all(re.search(r"\d", row[0].text) for row in body)
