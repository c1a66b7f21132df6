"""Cuts blocks into units: sentences, list items and table cells that can each be read alone.

A unit carries the headings above it and a "lead". The lead is the text without which it would mean
little: a list's lead-in, the question that it answers, or a cell's row and column.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import sentencex

from itiviz.data.structure import markup
from itiviz.data.structure.blocks import Block

_MAX_SENTENCE_CHARACTERS = 1_000
_MAX_LEAD_CHARACTERS = 300
# The number of a section, as in "2.1 Fees" or "3) Fees".
_SECTION_NUMBER = re.compile(r"\A(?:\d{1,2}(?:\.\d+)+\.?|\d{1,2}[.)])\s+(?=\w)")


class Unit(NamedTuple):
    """One sentence, list item or table cell.

    Attributes:
        text: Its own words.
        lead: An item's lead-in, a cell's row and column, or the sentence that has a footnote.
        section: The headings above it, outermost first.
        page: Its page, in a PDF.
        kind: Its block's kind, or "text" after a block's first sentence.
    """

    text: str
    lead: str = ""
    section: tuple[str, ...] = ()
    page: int | None = None
    kind: str = "text"


def sentences(paragraph: str) -> list[str]:
    """Split one paragraph into sentences. An overlong one is cut into pieces."""
    found = []
    for segment in sentencex.segment("en", paragraph):
        sentence = segment.strip()
        for start in range(0, len(sentence), _MAX_SENTENCE_CHARACTERS):
            found.append(sentence[start : start + _MAX_SENTENCE_CHARACTERS])
    return found


def units(blocks: Iterable[Block]) -> Iterator[Unit]:
    """Yield the units in reading order. A lead-in such as "You may bring:" is left to its items."""
    for unit, following in pairwise(chain(_all_units(blocks), [Unit("")])):
        is_lead_in = unit.text.endswith((":", "?")) and unit.text in following.lead
        if not is_lead_in:
            yield unit


def _all_units(blocks: Iterable[Block]) -> Iterator[Unit]:
    """Yield every unit, keeping track of the open sections and of what could lead into a list."""
    headings: dict[int, str] = {}  # By level.
    last_sentences: dict[int, str] = {}  # By the depth of a list. Paragraphs are at depth 0.
    for block, following in pairwise(chain(blocks, [Block("heading", "")])):
        if block.kind == "heading":
            headings = _above(block.level, headings)
            last_sentences = {}
            text = _SECTION_NUMBER.sub("", block.text)
            if _could_state_a_fact(text, block.level, following, is_nested=bool(headings)):
                for sentence in sentences(text):
                    yield Unit(sentence, "", tuple(headings.values()), block.page, "heading")
            if text:
                headings[block.level] = text[:_MAX_LEAD_CHARACTERS]
            continue

        lead, texts = _split_block(block, _lead(block, last_sentences))
        for position, text in enumerate(texts):
            kind = block.kind if position == 0 else "text"
            yield Unit(text, lead, tuple(headings.values()), block.page, kind)
        if texts and block.kind != "cell" and not _is_footnote(block):
            last_sentences = _above(block.level, last_sentences)
            last_sentences[block.level] = texts[-1][-_MAX_LEAD_CHARACTERS:]


def _above(level: int, texts_by_level: dict[int, str]) -> dict[int, str]:
    return {other: text for other, text in texts_by_level.items() if other < level}


def _is_footnote(block: Block) -> bool:
    return block.kind == "text" and bool(block.names)


def _could_state_a_fact(heading: str, level: int, following: Block, *, is_nested: bool) -> bool:
    """Whether a heading is a unit too: it has nothing below it, or has three words or more."""
    if following.kind == "heading" and following.level <= level:
        return True
    is_title = level <= 1 and not is_nested
    words = heading.lstrip("0123456789").split()
    return len(words) >= 3 and not heading.endswith("?") and not is_title


def _split_block(block: Block, lead: str) -> tuple[str, list[str]]:
    """Return a block's lead and sentences. A question that opens it can become that lead."""
    texts = sentences(block.text)
    if texts and block.label:
        texts[0] = f"{block.label} {texts[0]}"
    if len(texts) > 1 and texts[0].endswith("?") and not lead:
        lead = texts.pop(0)[-_MAX_LEAD_CHARACTERS:]
    if len(texts) > 1 and texts[0] in ("Yes.", "No."):  # Alone, it would say too little.
        texts[:2] = [" ".join(texts[:2])]
    return lead, texts


def _lead(block: Block, last_sentences: dict[int, str]) -> str:
    """A list follows from whatever precedes it, and other text only from a colon or a question."""
    if block.kind == "item":
        lead_ins = list(_above(block.level, last_sentences).values())
        if len(lead_ins) > 1 and lead_ins[0].endswith(".") and lead_ins[1].endswith("?"):
            del lead_ins[0]  # In a list of questions, it may be the answer to another one.
        return " ".join(_with_closing_mark(text) for text in lead_ins)
    if _is_footnote(block):
        # The verifier takes the note's "it" for another subject if the two merely stand in a row.
        return f"Note on “{block.names[-_MAX_LEAD_CHARACTERS:].rstrip('.:')}”:"
    parts = []
    follows_paragraph = list(last_sentences) == [0]
    if follows_paragraph and last_sentences[0].endswith((":", "?")):
        parts.append(last_sentences[0])
    if block.names:
        parts.append(f"{block.names[:_MAX_LEAD_CHARACTERS]}:")
    return " ".join(parts)


def _with_closing_mark(text: str) -> str:
    return text if text[-1] in ".:?!" else f"{text}:"


def split_sentences(text: str) -> list[str]:
    """Split plain text into sentences. A single line break does not end one."""
    return [sentence for block in markup.of_text(text) for sentence in sentences(block.text)]


def grouped(texts: Iterable[str], characters: int) -> list[list[str]]:
    """Group neighbouring texts, up to so many characters. A longer text is a group of its own."""
    groups: list[list[str]] = []
    for text in texts:
        if not groups or len(" ".join(groups[-1])) + len(text) > characters:
            groups.append([])
        groups[-1].append(text)
    return groups


def pieces(text: str, characters: int) -> list[str]:
    """Cut the text into runs of whole sentences, for a model that reads little at once."""
    return [" ".join(group) for group in grouped(split_sentences(text), characters)] or [text]
