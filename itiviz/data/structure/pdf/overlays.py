"""Finds the values that were written over a blank form, after the rest of its page was drawn.

A form that was printed to a new PDF, or filled in with a text tool, has no fields left. Its values
are known by their places: beside a label with a colon, on a line to write on, or in a frame.
"""

from collections.abc import Sequence
from dataclasses import replace

from itiviz.data.structure.pdf.forms import BLANK
from itiviz.data.structure.pdf.lines import Line, Phrase, lines_of
from itiviz.data.structure.pdf.page import Box, Field, Page
from itiviz.data.structure.pdf.ruled import RuledTable

_PADDING = 10  # The most space between a value and its frame.


def with_overlaid_values(page: Page, tables: Sequence[RuledTable]) -> Page:
    """Return the page with such values as fields. Those in a table's cells are left to it."""
    lines = lines_of(page.words, page.number)
    places = _in_places_of_values(lines, page, tables)
    values: list[Phrase] = []
    for index in sorted(places):
        neighbours = {index - 1, min(index + 1, len(lines) - 1)} - places
        if not any(_is_stacked(lines[index], lines[other]) for other in neighbours):
            values += lines[index].phrases

    taken = {id(word) for value in values for word in value.words}
    words = [word for word in page.words if id(word) not in taken]
    fields = [Field(value.box, value.text) for value in values]
    return replace(page, words=words, fields=[*page.fields, *fields])


def _in_places_of_values(lines: list[Line], page: Page, tables: Sequence[RuledTable]) -> set[int]:
    """Return the indexes of the lines that stand where an earlier line left room for a value."""
    places = set()
    labels: list[Phrase] = []
    lowest = 0.0
    for index, line in enumerate(lines):
        if any(table.box.holds(line.box) for table in tables):
            continue
        is_in_frame = line.box.top < lowest and _is_framed(line, page.rules)
        if not line.is_bold and (is_in_frame or any(_is_beside(label, line) for label in labels)):
            places.add(index)
        else:
            labels += [phrase for phrase in line.phrases if _is_label(phrase)]
            lowest = max(lowest, line.box.middle_y)
    return places


def _is_label(phrase: Phrase) -> bool:
    return phrase.text.endswith(":") or bool(BLANK.search(phrase.text))


def _is_beside(label: Phrase, line: Line) -> bool:
    if abs(label.box.bottom - line.box.bottom) > line.size / 2:
        return False
    if label.text.endswith(":"):
        return 0 < line.box.left - label.box.right < 15 * line.size
    return label.box.left < line.box.left < label.box.right


def _is_framed(line: Line, rules: list[Box]) -> bool:
    """Return whether a line has a rule just under it, and another just before it."""
    box = line.box
    is_under = is_before = False
    for rule in rules:
        if rule.left <= box.left and box.right <= rule.right:
            is_under = is_under or -1 < rule.top - box.bottom < _PADDING
        elif rule.top < box.middle_y < rule.bottom:
            is_before = is_before or -1 < box.left - rule.right < _PADDING
    return is_under and is_before


def _is_stacked(line: Line, other: Line) -> bool:
    """Return whether two lines are in one paragraph or list, as those of a second column are."""
    is_aligned = abs(other.box.left - line.box.left) < 4 * line.size
    is_near = abs(other.box.top - line.box.top) < 2.5 * line.size
    return is_aligned and is_near and not _is_label(other.phrases[0])
