"""Renders part of a document as HTML, in the form in which the checker has it.

The checker has *units*: sentences, list items and table cells. Each knows the headings above it,
its page, and its *lead*: a list's lead-in, or a cell's row and column. A *passage* is a few
neighbouring units of one section. All the document's text is escaped. `assumptions.css` has the
classes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from itiviz.backend.viewing import Position, ReadDocument
from itiviz.data.structure.units import Unit
from itiviz.evidence.passages import Passage
from itiviz.ui.shared.text import escape

_DEEPEST_HEADING = 3  # Headings below this depth all look alike.


@dataclass
class _Block:
    """A paragraph, list item, cell or heading, with the HTML of each of its sentences."""

    first_unit: Unit
    sentences: list[str] = field(default_factory=list)


def part_html(
    document: ReadDocument, part: range, marked: Position | None, found: Collection[Position] = ()
) -> str:
    """Render the passages whose indexes are in `part`.

    The browser scrolls to the `marked` unit. The units that a search has `found` are underlined.
    """
    pieces = []
    previous: Passage | None = None
    for index in part:
        passage = document.passages[index]
        pieces += _headings(passage, previous)
        sentences = []
        for number, unit in enumerate(passage.units):
            position = Position(index, number)
            sentences.append(_sentence_html(unit, position == marked, position in found))
        last_unit = previous.units[-1] if previous and previous.number < passage.number else None
        pieces += _blocks_html(_blocks(passage.units, sentences), last_unit)
        previous = passage
    attributes = 'class="read-document" tabindex="0" role="region" aria-label="The document"'
    return f"<div {attributes}>{''.join(pieces)}</div>"


def _sentence_html(unit: Unit, is_marked: bool, is_found: bool) -> str:
    if is_marked:
        return f"<mark>{escape(unit.text)}</mark>"
    if is_found:
        return f'<span class="found">{escape(unit.text)}</span>'
    return escape(unit.text)


def _headings(passage: Passage, previous: Passage | None) -> list[str]:
    """Render the title and the headings that begin with this passage."""
    pieces = []
    shown_already: Sequence[str] = ()
    if previous is None or passage.number == 0:
        if previous:  # A table can hold a document in each row.
            pieces.append("<hr>")
        if passage.title:
            pieces.append(_heading_html(escape(passage.title), depth=0))
    else:
        shown_already = _open_headings(previous)
    for index, heading in enumerate(passage.section):
        if passage.section[: index + 1] != shown_already[: index + 1]:
            pieces.append(_heading_html(escape(heading), depth=index + 1))
    return pieces


def _open_headings(passage: Passage) -> tuple[str, ...]:
    """Return the headings in force at a passage's end. Its last unit may itself be one."""
    last_unit = passage.units[-1]
    if last_unit.kind == "heading":
        return (*passage.section, last_unit.text)
    return passage.section


def _heading_html(html: str, depth: int) -> str:
    level = min(depth, _DEEPEST_HEADING) + 3  # The page and the dialog have the first two levels.
    return f"<h{level}>{html}</h{level}>"


def _blocks(units: Sequence[Unit], sentences: Sequence[str]) -> list[_Block]:
    """Join each sentence to the paragraph, item or cell that it continues."""
    blocks: list[_Block] = []
    may_go_on = False  # Text with no closing mark, such as a slide's line, ends its block.
    for unit, sentence in zip(units, sentences, strict=True):
        if not may_go_on or not _continues(blocks[-1].first_unit, unit):
            blocks.append(_Block(unit))
        blocks[-1].sentences.append(sentence)
        may_go_on = unit.text.rstrip("\"'”’)").endswith((".", "!", "?"))
    return blocks


def _continues(first: Unit, unit: Unit) -> bool:
    """Whether a unit is a later sentence of the block that began with `first`.

    Such a sentence has the kind "text", even in an item or a cell, and shares that one's lead.
    """
    if unit.kind != "text" or (unit.lead, unit.page) != (first.lead, first.page):
        return False
    return first.kind == "text" or bool(first.lead)


def _blocks_html(blocks: Sequence[_Block], last_unit: Unit | None) -> list[str]:
    """Render the blocks that follow `last_unit`. A page's number and a lead-in are given once."""
    pieces = []
    for block in blocks:
        unit = block.first_unit
        if unit.page and (last_unit is None or unit.page != last_unit.page):
            pieces.append(f'<div class="page">Page {unit.page}</div>')
        has_new_lead = last_unit is None or unit.lead != last_unit.lead
        if unit.lead and has_new_lead and unit.kind != "cell":
            pieces.append(f'<p class="lead">{escape(unit.lead)}</p>')
        pieces.append(_block_html(unit, " ".join(block.sentences)))
        last_unit = unit
    return pieces


def _block_html(unit: Unit, html: str) -> str:
    if unit.kind == "heading":
        return _heading_html(html, depth=max(len(unit.section), 1))
    if unit.kind == "item":
        return f'<p class="item">{html}</p>'
    if unit.kind == "cell":
        names = escape(unit.lead)
        return f'<div class="cell"><span class="lead">{names}</span> <span>{html}</span></div>'
    return f"<p>{html}</p>"
