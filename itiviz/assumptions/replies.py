"""Parsing what a language model wrote: a list of statements, or text that may be cut off.

Models format a list in many ways, and add headings, commentary and refusals. The parser takes
numbered, bulleted and plain lines. Nothing in a reply is ever executed.
"""

import re
from typing import NamedTuple

from itiviz.data.structure.units import split_sentences
from itiviz.models.clients.messages import Reply

# A bullet or a number at the start of a line ("- ", "1. ", "(2) "), or a " (2) " inside a line.
_MARKER = re.compile(r"^\s*(?:[-*•]\s+|\(?\d{1,2}[.)]\s+)|\s\(\d{1,2}\)\s", re.MULTILINE)
# An item's number, such as "1. " or "(2) ".
_NUMBERED = re.compile(r"\(?\d{1,2}[.)]\s")
# A label such as "[explicit]" or "Implicit assumptions:". The first form captures its "ex" or "im"
# in group 1, and the second in group 2.
_LABEL = re.compile(
    r"[\[(](ex|im)plicit(?: \w+)?[\])]:?|^\W*(ex|im)plicit(?: \w+)?\W*?(?:[:–—-]|$)", re.IGNORECASE
)
# An introduction, a refusal or a note: "Here are…", "There are no assumptions", "I'm sorry".
_COMMENTARY = re.compile(
    r"\b(?:no|any|these|the following) (?:\w+ )?assumptions?\b"
    r"|\b(?:I|I'm|I am) (?:sorry|apologi|unable|not sure|can(?:not|'t) (?:help|a))"
    r"|^(?:not sure|sorry|as an ai|here (?:is|are)|question:|note:|```)",
    re.IGNORECASE,
)


class ListItem(NamedTuple):
    """A statement in a model's list.

    `implicit` is whether the model labelled it as something that the question assumes without
    saying it. It is None where the model gave no label.
    """

    text: str
    implicit: bool | None = None


def parse_list(reply: Reply) -> list[ListItem]:
    """Return the statements that a reply lists. If it was cut off, return the complete ones."""
    lines = reply.text.replace("**", "").replace("’", "'").splitlines()
    # `cut` means that the reply reached the token limit, so its last line may be unfinished.
    if reply.cut and lines and not lines[-1].rstrip().endswith("."):
        lines.pop()
    list_has_markers = any(_MARKER.match(line) for line in lines)

    items = []
    labelled_or_numbered = []
    section_is_implicit = None
    for line in lines:
        for part in _MARKER.split(line):
            text, label_is_implicit = _split_label(part)
            has_label = label_is_implicit is not None
            implicit = label_is_implicit if has_label else section_is_implicit
            if not text:  # A label that stands alone is a heading for the items below it.
                section_is_implicit = implicit
                continue
            is_item = _MARKER.search(line) or has_label or not list_has_markers
            if is_item and _is_statement(text):
                item = ListItem(text, implicit)
                items.append(item)
                if implicit is not None or _NUMBERED.match(line):
                    labelled_or_numbered.append(item)

    # Where some items have a label, those with neither a label nor a number are commentary.
    if any(item.implicit is not None for item in items):
        return labelled_or_numbered
    return items


def _split_label(part: str) -> tuple[str, bool | None]:
    """Return the text without its label, and whether that says "implicit" (None if no label)."""
    part = part.strip("# \t")
    text = " ".join(_LABEL.sub("", part).split())
    label = _LABEL.search(part)
    if label is None:
        return text, None
    prefix = label[1] or label[2]
    return text, prefix.lower() == "im"


def _is_statement(text: str) -> bool:
    return " " in text and not text.endswith((":", "?")) and not _COMMENTARY.search(text)


def complete_text(reply: Reply) -> str:
    """Return the reply's text without a last sentence that the token limit cut short."""
    if not reply.cut:
        return reply.text
    complete_sentences = split_sentences(reply.text)[:-1]
    return " ".join(complete_sentences) or f"{reply.text}…"
