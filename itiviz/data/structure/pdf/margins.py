"""Drops the running heads and page numbers from a PDF's pages."""

import re
from collections import Counter
from dataclasses import replace

from itiviz.data.structure.pdf.lines import Line, lines_of
from itiviz.data.structure.pdf.page import Page
from itiviz.data.structure.pdf.ruled import ruled_tables

# As shares of the page's height. A browser prints its date and address within the edge.
_EDGE = 0.035
_TOP_MARGIN = 0.09
_BOTTOM_MARGIN = 0.12
_ROMAN_NUMBER = re.compile(r"\b[ivx]+\b")


def without_running_heads(pages: list[Page]) -> list[Page]:
    """Drop the lines that stand at the same place in the margins of several pages."""
    candidates = [_lines_in_margins(page) for page in pages]
    counts: Counter[tuple[str, int]] = Counter()
    for lines in candidates:
        for line in lines:
            counts.update(_patterns(line))

    cleaned = []
    for page, lines in zip(pages, candidates, strict=True):
        dropped: set[int] = set()
        for line in lines:
            is_at_edge = not _EDGE < line.box.top / page.height < 1 - _EDGE
            if is_at_edge or any(counts[pattern] > 1 for pattern in _patterns(line)):
                dropped.update(id(word) for word in line.words)
        words = [word for word in page.words if id(word) not in dropped]
        cleaned.append(replace(page, words=words))
    return cleaned


def _lines_in_margins(page: Page) -> list[Line]:
    """Return the lines in the margins, but for those that run on into the body of the page."""
    top, bottom = _TOP_MARGIN * page.height, (1 - _BOTTOM_MARGIN) * page.height
    outer = [word for word in page.words if not top < word.box.top < bottom]
    if not outer:
        return []
    body = [word.box.top for word in page.words if top < word.box.top < bottom]
    first, last = min(body, default=top), max(body, default=bottom)
    lines = lines_of(outer, page.number)

    for line in sorted(lines, key=lambda line: abs(line.box.top - page.height / 2)):
        if 0 < first - line.box.top < 2 * line.size:
            first = line.box.top
        if 0 < line.box.top - last < 2 * line.size:
            last = line.box.top
    lines = [line for line in lines if line.text.isdecimal() or not first <= line.box.top <= last]
    rules = page.rules if any(_meets_rule(line, page) for line in lines) else []
    for table in ruled_tables(rules):
        if table.box.top < bottom and table.box.bottom > 1.5 * top:  # A running head can be ruled.
            lines = [line for line in lines if not table.box.holds(line.box)]
    return [line for line in lines if not _is_table_header(line, page)]


def _meets_rule(line: Line, page: Page) -> bool:
    height = line.box.middle_y
    return any(rule.top < height < rule.bottom for rule in page.rules)


def _is_table_header(line: Line, page: Page) -> bool:
    """Return whether a bold line has as many phrases as the line just below it."""
    if len(line.phrases) < 2 or not line.is_bold:
        return False
    below = [word for word in page.words if 0 < word.box.top - line.box.bottom < 2 * line.size]
    return any(len(row.phrases) == len(line.phrases) for row in lines_of(below, page.number))


def _patterns(line: Line) -> set[tuple[str, int]]:
    """Return the line's text with its height, and again with each number taken as the page's."""
    text = _ROMAN_NUMBER.sub("#", line.text)
    texts = {text}
    for number in re.finditer(r"\d{1,6}", text):
        offset = int(number[0]) - line.page
        texts.add(f"{text[: number.start()]}<page{offset:+}>{text[number.end() :]}")
    return {(text, round(line.box.top)) for text in texts}
