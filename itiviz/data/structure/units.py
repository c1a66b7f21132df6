"""Sentences, list items and table cells, each with what it needs to be read alone."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import sentencex

from itiviz.data.structure import markup
from itiviz.data.structure.blocks import Block

_LONGEST, _LONGEST_LEAD = 1_000, 300
_NUMBERED = re.compile(r"\A(?:\d{1,2}(?:\.\d+)+\.?|\d{1,2}[.)])\s+(?=\w)")


class Unit(NamedTuple):
    """`lead` is an item's lead-in, or a cell's row and column. `section` has the headings above.

    `kind` is its block's, or "text" after a block's first sentence.
    """

    text: str
    lead: str = ""
    section: tuple[str, ...] = ()
    page: int | None = None
    kind: str = "text"


def sentences(paragraph: str) -> list[str]:
    found = (sentence.strip() for sentence in sentencex.segment("en", paragraph))
    return [s[i : i + _LONGEST] for s in found for i in range(0, len(s), _LONGEST)]


def units(blocks: Iterable[Block]) -> Iterator[Unit]:
    """In reading order. A lead-in such as "You may bring:" is left to its items."""
    for unit, following in pairwise(chain(_units(blocks), [Unit("")])):
        if not (unit.text.endswith((":", "?")) and unit.text in following.lead):
            yield unit


def _units(blocks: Iterable[Block]) -> Iterator[Unit]:
    """A heading that could state a fact is a unit too."""
    headings: dict[int, str] = {}
    leads: dict[int, str] = {}  # The last words at each depth of a list. Paragraphs are at 0.
    for block, following in pairwise(chain(blocks, [Block("heading", "")])):
        if block.kind == "heading":
            headings = {level: text for level, text in headings.items() if level < block.level}
            text, leads = _NUMBERED.sub("", block.text), {}
            is_bare = following.kind == "heading" and following.level <= block.level
            is_wordy = len(text.lstrip("0123456789").split()) > 2 and not text.endswith("?")
            if is_bare or (is_wordy and (headings or block.level > 1)):
                for part in sentences(text):
                    yield Unit(part, "", tuple(headings.values()), block.page, block.kind)
            headings |= {block.level: text[:_LONGEST_LEAD]} if text else {}
            continue
        parts, lead = sentences(block.text), _lead(block, leads)
        if len(parts) > 1 and parts[0].endswith("?") and not lead:  # A question, and its answer.
            lead = parts.pop(0)[-_LONGEST_LEAD:]
        if len(parts) > 1 and parts[0] in ("Yes.", "No."):
            parts[:2] = [" ".join(parts[:2])]
        for i, part in enumerate(parts):
            yield Unit(
                part, lead, tuple(headings.values()), block.page, "text" if i else block.kind
            )
        if block.kind != "cell" and parts:
            leads = {level: text for level, text in leads.items() if level < block.level}
            leads[block.level] = parts[-1][-_LONGEST_LEAD:]


def _lead(block: Block, leads: dict[int, str]) -> str:
    """A list follows from whatever precedes it, and other text only from a colon or question."""
    if block.kind == "item":
        above = (text for level, text in leads.items() if level < block.level)
        return " ".join(text if text[-1] in ".:?!" else f"{text}:" for text in above)
    opening = leads[0] if [*leads] == [0] and leads[0].endswith((":", "?")) else ""
    return f"{opening} {block.names[:_LONGEST_LEAD]}{':' * bool(block.names)}".strip()


def split_sentences(text: str) -> list[str]:
    """Of plain text, whose single line breaks are wrapping."""
    return [sentence for block in markup.of_text(text) for sentence in sentences(block.text)]


def grouped(texts: Iterable[str], characters: int) -> list[list[str]]:
    """Neighbours, in groups of at most so many characters. A longer text is a group of its own."""
    groups: list[list[str]] = []
    for text in texts:
        if not groups or len(" ".join(groups[-1])) + len(text) > characters:
            groups.append([])
        groups[-1].append(text)
    return groups


def pieces(text: str, characters: int) -> list[str]:
    """The text in runs of whole sentences, for a model that reads little at once."""
    return [" ".join(group) for group in grouped(split_sentences(text), characters)] or [text]
