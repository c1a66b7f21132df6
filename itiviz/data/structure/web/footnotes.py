"""Moves each footnote to the paragraph that has its mark, and notes the sentence that it is about.

At the end of a document, "It is closed on Sundays." would seem to be about the last section. A mark
is a raised link to a place further down, which is how web pages, Markdown and `office/` write one.
"""

import sentencex
from lxml.html import HtmlElement

from itiviz.data.structure.web import text
from itiviz.data.structure.web.visible import set_text

ABOUT = "data-about"
"""The attribute of a moved footnote that holds its sentence."""

_MARKS = "//a[starts-with(@href, '#')][ancestor::sup or .//sup or @role='doc-noteref']"
_NOTE = "ancestor-or-self::*[self::li or self::p or self::aside or self::div][1]"
_MAX_MARK_CHARACTERS = 6  # As in "[12]", and in the link back from the note.
_PLACEHOLDER = "\ue00f"  # A private-use character, which holds a mark's place in its paragraph.


def attach(root: HtmlElement) -> None:
    """Remove the marks from the tree, and put each footnote after its mark's paragraph."""
    marks = [link for link in root.xpath(_MARKS) if _is_mark(link)]
    if not marks:
        return
    notes = _notes_of(marks, root)
    for mark in marks:
        set_text(mark, "")
        for superscript in mark.iterancestors("sup"):
            superscript.text = None  # Any brackets and commas around the link go too.
            mark.tail = None
    # In reverse, so that several notes after one paragraph end up in their order.
    for mark, note in reversed(notes.items()):
        _move(note, mark)


def _is_mark(link: HtmlElement) -> bool:
    """A link such as "the m² rate" has a superscript too, but is no mark."""
    is_short = len(text.of_element(link)) <= _MAX_MARK_CHARACTERS
    return is_short or bool(link.xpath("ancestor::sup"))


def _notes_of(marks: list[HtmlElement], root: HtmlElement) -> dict[HtmlElement, HtmlElement]:
    """Find each mark's note. A note with several marks belongs to the first."""
    positions = {element: position for position, element in enumerate(root.iter())}
    targets = {link.get("name"): link for link in root.xpath("//a[@name]")}
    targets |= {element.get("id"): element for element in root.xpath("//*[@id]")}
    marks_by_note: dict[HtmlElement, HtmlElement] = {}
    for mark in marks:
        target = targets.get(mark.get("href").removeprefix("#"))
        if target is None:
            continue
        for note in target.xpath(_NOTE):
            is_section = note.tag != "aside" and note.xpath(".//h1 | .//h2 | .//h3 | .//table")
            is_citation = note.find(".//cite") is not None  # It names a source, and adds no fact.
            if positions[note] > positions[mark] and not is_section and not is_citation:
                marks_by_note.setdefault(note, mark)
    return {mark: note for note, mark in marks_by_note.items()}


def _move(note: HtmlElement, mark: HtmlElement) -> None:
    """Put the note after the mark's paragraph, or after its table."""
    blocks_around = [element for element in mark.iterancestors() if element.tag in text.BLOCK_TAGS]
    if not blocks_around:
        return
    for link in note.xpath(".//a[starts-with(@href, '#')]"):
        if len(text.of_element(link)) <= _MAX_MARK_CHARACTERS:
            set_text(link, "")  # It leads back to the mark.
    moved = note.makeelement("aside")
    set_text(moved, text.of_element(note))
    note.drop_tree()

    paragraph = blocks_around[0]
    moved.set(ABOUT, _sentence_with(mark, paragraph))
    tables = [element for element in blocks_around if element.tag == "table"]
    if tables:
        tables[0].addnext(moved)
    elif paragraph.tag == "li":
        paragraph.append(moved)
    else:
        paragraph.addnext(moved)


def _sentence_with(mark: HtmlElement, paragraph: HtmlElement) -> str:
    """Return the sentence that the mark is in or follows. A cell's has its row's name in front."""
    mark.text = _PLACEHOLDER
    before, _, after = text.of_element(paragraph).partition(_PLACEHOLDER)
    mark.text = None
    end = 0
    sentence = ""
    for sentence in sentencex.segment("en", before + after):
        end += len(sentence)
        if end >= len(before.rstrip()):
            break
    parts = [sentence.strip()]
    for first_cell in mark.xpath("ancestor::tr[1]/*[1]"):
        if first_cell not in mark.iterancestors():
            parts.insert(0, text.of_element(first_cell))
    return ", ".join(filter(None, parts))
