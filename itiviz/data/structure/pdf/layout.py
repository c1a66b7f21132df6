"""Reads the structure of a PDF that has no tags from the places and sizes of its words.

1. On each page, a form's values join their labels, and ruled tables take their words.
2. The other words are gathered into lines, and the lines into columns.
3. Through the whole document, lines become unruled tables and paragraphs, also over page breaks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from itiviz.data.structure import grids
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.pdf import forms, paragraphs
from itiviz.data.structure.pdf.columns import in_reading_order
from itiviz.data.structure.pdf.lines import Line, Phrase, lines_of
from itiviz.data.structure.pdf.overlays import with_overlaid_values
from itiviz.data.structure.pdf.page import Page, Word
from itiviz.data.structure.pdf.ruled import RuledTable, Table, ruled_tables
from itiviz.data.structure.pdf.unruled import with_unruled_tables


def blocks_of(pages: list[Page]) -> list[Block]:
    parts: list[Line | Table] = []
    for lines, tables in _stretches(part for page in _regrouped(pages) for part in _parts(page)):
        parts += with_unruled_tables(lines)
        parts += tables

    sizes = paragraphs.heading_sizes(part for part in parts if isinstance(part, Line))
    blocks: list[Block] = []
    for lines, tables in _stretches(parts):
        if lines:
            blocks += paragraphs.blocks_of(lines, sizes)
        for table in _joined(tables):
            blocks += grids.cells(table)
    return blocks


def _regrouped(pages: list[Page]) -> Iterator[Page]:
    """Move words that are turned in the cells of a table, such as titles, to that table's page."""
    for _, group in groupby(pages, key=lambda page: page.number):
        views = list(group)
        if len(views) == 1:
            yield views[0]
            continue
        main = max(views, key=_count_words_in_tables)
        tables = ruled_tables(main.rules)
        words_by_rotation: dict[int, list[Word]] = {view.rotation: [] for view in views}
        for view in views:
            for word in view.words:
                box = view.turned(word.box, main.rotation)
                if any(table.cell_at(box) for table in tables):
                    words_by_rotation[main.rotation].append(replace(word, box=box))
                else:
                    words_by_rotation[view.rotation].append(word)
        for view in views:
            yield replace(view, words=words_by_rotation[view.rotation])


def _count_words_in_tables(page: Page) -> int:
    tables = ruled_tables(page.rules)
    return sum(table.box.holds(word.box) for table in tables for word in page.words)


def _stretches(parts: Iterable[Line | Table]) -> Iterator[tuple[list[Line], list[Table]]]:
    """Yield each stretch of lines, with the tables that follow it."""
    lines: list[Line] = []
    tables: list[Table] = []
    for part in parts:
        if not isinstance(part, Line):
            tables.append(part)
        elif tables:
            yield lines, tables
            lines, tables = [part], []
        else:
            lines.append(part)
    yield lines, tables


def _parts(page: Page) -> Iterator[Line | Table]:
    """Yield a page's lines and ruled tables in their order of reading."""
    tables = ruled_tables(page.rules)
    page = with_overlaid_values(page, tables)
    words = forms.filled_in(page, tables) if forms.has_entries(page) else page.words

    stretches: list[list[Word] | RuledTable] = []
    loose: list[Word] = []
    for word in words:
        for table in tables:
            cell = table.cell_at(word.box)
            if cell and word.role == "word":
                if not table.words:
                    stretches += [loose, table]
                    loose = []
                table.words.setdefault(cell, []).append(word)
                break
        else:
            loose.append(word)

    for stretch in [*stretches, loose]:
        if isinstance(stretch, RuledTable):
            yield stretch.rows(page.number)
        else:
            for line in in_reading_order(lines_of(stretch, page.number)):
                yield _with_bullet(line, page)


def _with_bullet(line: Line, page: Page) -> Line:
    """Start the line with "•" if a dot is drawn just before it."""
    first, *others = line.phrases[0].words
    for dot in page.dots:
        gap = first.box.left - dot.right
        if 0 < gap < 2 * first.style.size and first.box.shares_row(dot) and first.role == "word":
            phrase = Phrase([replace(first, text=f"• {first.text}"), *others])
            return Line([phrase, *line.phrases[1:]], line.page)
    return line


def _joined(tables: list[Table]) -> list[Table]:
    """Join each of these neighbouring tables to the one that it continues."""
    joined: list[Table] = []
    for table in tables:
        if joined and _continues(joined[-1], table):
            joined[-1] += table
        else:
            joined.append(table)
    return joined


def _continues(above: Table, table: Table) -> bool:
    """Return whether a table has the same columns as the one above, and no header of its own."""
    if [cell.text for cell in table[0]] == [cell.text for cell in above[0]]:
        return True
    has_header = all(cell.is_header for cell in table[0] if cell.text)
    return len(table[0]) == len(above[0]) and not has_header
