"""Reading what a language model wrote. Nothing in a reply is ever executed."""

import re
from typing import NamedTuple

from itiviz.data.structure.units import split_sentences
from itiviz.models.clients.messages import Reply

_MARKER = re.compile(r"^\s*(?:[-*•]\s+|\(?\d{1,2}[.)]\s+)|\s\(\d{1,2}\)\s", re.MULTILINE)
_NUMBERED = re.compile(r"\(?\d{1,2}[.)]\s")
_KIND = re.compile(
    r"[\[(](ex|im)plicit(?: \w+)?[\])]:?|^\W*(ex|im)plicit(?: \w+)?\W*?(?:[:–—-]|$)", re.IGNORECASE
)
_NO_ITEM = re.compile(
    r"\b(?:no|any|these|the following) (?:\w+ )?assumptions?\b"
    r"|\b(?:I|I'm|I am) (?:sorry|apologi|unable|not sure|can(?:not|'t) (?:help|a))"
    r"|^(?:not sure|sorry|as an ai|here (?:is|are)|question:|note:|```)",
    re.IGNORECASE,
)


class Item(NamedTuple):
    """`implicit` is None where the model did not say."""

    text: str
    implicit: bool | None = None


def items(reply: Reply) -> list[Item]:
    """Numbered, bulleted or plain lines. Of a reply that was cut off, the complete ones."""
    lines = reply.text.replace("**", "").replace("’", "'").splitlines()
    if reply.cut and lines and not lines[-1].rstrip().endswith("."):
        lines.pop()
    has_markers = any(map(_MARKER.match, lines))
    found, listed, section = [], [], None
    for line in lines:
        for part in _MARKER.split(line):
            kind = _KIND.search(part := part.strip("# \t"))
            implicit = (kind[1] or kind[2]).lower() == "im" if kind else section
            text = " ".join(_KIND.sub("", part).split())
            if not text:
                section = implicit
            elif _is_statement(text) and (_MARKER.search(line) or kind or not has_markers):
                found.append(Item(text, implicit))
                if implicit is not None or _NUMBERED.match(line):
                    listed.append(found[-1])
    # Beside items that have their kind, those with neither a kind nor a number are commentary.
    return listed if any(item.implicit is not None for item in found) else found


def _is_statement(text: str) -> bool:
    return " " in text and not text.endswith((":", "?")) and not _NO_ITEM.search(text)


def finished(reply: Reply) -> str:
    """The text without a last sentence that the token limit cut short."""
    if not reply.cut:
        return reply.text
    return " ".join(split_sentences(reply.text)[:-1]) or f"{reply.text}…"
