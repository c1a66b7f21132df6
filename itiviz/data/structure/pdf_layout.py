"""Reads the structure of a PDF that has no tags from the places and sizes of its words.

1. On each page, a form's values join their labels, and ruled tables take their words.
2. The other words are gathered into lines, columns and unruled tables.
3. Through the whole document, lines are joined into paragraphs and tables over page breaks.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from itiviz.data.structure import grids, pdf_forms, pdf_paragraphs
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.pdf_columns import in_reading_order
from itiviz.data.structure.pdf_lines import Line, Phrase, lines_of
from itiviz.data.structure.pdf_page import Page, Word
from itiviz.data.structure.pdf_ruled import RuledTable, Table, ruled_tables
from itiviz.data.structure.pdf_unruled import with_unruled_tables


def blocks_of(pages: list[Page]) -> list[Block]:
    parts = [part for page in pages for part in _parts(page)]
    sizes = pdf_paragraphs.heading_sizes(part for part in parts if isinstance(part, Line))
    blocks: list[Block] = []
    for _, group in groupby(parts, key=type):
        stretch = list(group)
        lines = [part for part in stretch if isinstance(part, Line)]
        if lines:
            blocks += pdf_paragraphs.blocks_of(lines, sizes)
        for table in _joined([part for part in stretch if not isinstance(part, Line)]):
            blocks += grids.cells(table)
    return blocks


def _parts(page: Page) -> Iterator[Line | Table]:
    """Yield a page's lines and tables in their order of reading."""
    tables = ruled_tables(page.rules)
    words = pdf_forms.filled_in(page, tables) if pdf_forms.has_entries(page) else page.words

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
            lines = in_reading_order(lines_of(stretch, page.number))
            yield from with_unruled_tables([_with_bullet(line, page) for line in lines])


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
