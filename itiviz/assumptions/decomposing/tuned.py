"""The tuned decomposer: the small model with our adapter, and a filter on what it writes."""

import re
from collections.abc import Iterator

from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.decomposing.marks import is_repeat, new_roots, new_specifics, roots
from itiviz.assumptions.decomposing.notation import Line
from itiviz.core import settings
from itiviz.data.structure.units import pieces
from itiviz.models.clients.calls import Caller

PIECE_CHARACTERS = 320  # About as many as a training example has.
_TOKENS = 200
_NEW_SHARE, _LOST_SHARE = 0.5, 0.4
_JOINED = re.compile(
    r"\s(?:and|when|while|after|before|that|which|who|since|because|he|she|they)\s"
)
_JOINED_ROOTS, _SPLIT_AGAIN = 4, 3
_REASON = re.compile(
    r"(?:(?:^|[.!?,] )as|\b(?:since|because|given|seeing as|now that|i know|i read|i see))"
    r"(?: that)? (?!(?:i|im|ive|we|my|our)\b)(\S+ \S+ .+?)"
    r"(?=[,.!?;](?: |$)|$| (?:i|so|but|how|what)\b)",
    re.IGNORECASE,
)


def lines(caller: Caller, question: str, *, implicit: bool) -> Iterator[Line]:
    """What was lost on the way comes last."""
    kept: list[Line] = []
    lost: list[Line] = []

    def committed(written: Iterator[Line]) -> Iterator[Line]:
        for line in written:
            if line.role == "unread":
                lost.append(line)
            elif is_committed(line, question, kept):
                kept.append(line)
                yield line
            elif line.role != "implicit":
                lost.append(Line("rejected", line.text))

    for piece in pieces(question, PIECE_CHARACTERS):
        prompt = notation.prompt(piece)
        yield from committed(_written(caller, prompt, unread=piece))
    first_losses = list(lost)  # A second reading only adds to the first.
    for clause in (*_overlooked(question, kept), *_joined(kept)):
        alone = _written(caller, notation.prompt(f"How come {clause}?"))
        yield from committed(line for line in alone if line.role == "explicit")
    if implicit and all(line.role != "implicit" for line in kept):
        opening = notation.written([line for line in kept if line.role != "whole"]) + "~"
        yield from committed(x for x in _written(caller, prompt, opening) if x.role == "implicit")
    for line in first_losses:
        if not any(is_repeat(line.text, other.text) for other in kept):
            yield line
    for clause in _overlooked(question, kept):
        yield Line("unread", clause)


def claims(caller: Caller, question: str, piece: str) -> list[str]:
    written = _written(caller, notation.prompt(question[-PIECE_CHARACTERS:], piece))
    explicit = (line for line in written if line.role == "explicit")
    return [line.text for line in explicit if is_committed(line, f"{question} {piece}", [])]


def is_committed(line: Line, source: str, earlier: list[Line]) -> bool:
    """On the subject and no repeat. A new name or number means that the model has answered."""
    own = roots(line.text)
    if not own or new_specifics(line.text, source) or line.text.startswith(("I ", "My ")):
        return False
    if any(own == roots(other.text) for other in earlier):
        return False
    new = new_roots(line.text, source)
    return new < own if line.role == "implicit" else len(new) <= _NEW_SHARE * len(own)


def _overlooked(question: str, kept: list[Line]) -> list[str]:
    """Reasons that the asker gives and no line has. In a long message the model can skip one."""
    covered = " ".join(line.text for line in kept if line.role != "whole")
    clauses = _REASON.findall(question)
    return [c for c in clauses if len(new_roots(c, covered)) > _LOST_SHARE * len(roots(c))]


def _joined(kept: list[Line]) -> list[str]:
    """Lines that may hold two facts. Shown one alone, the model often parts them."""
    texts = (line.text.rstrip(".") for line in kept if line.role == "explicit")
    return [t for t in texts if _JOINED.search(t) and len(roots(t)) >= _JOINED_ROOTS][:_SPLIT_AGAIN]


def _written(caller: Caller, prompt: str, opening: str = "", unread: str = "") -> Iterator[Line]:
    """The last line is any `unread` text, if the model ran out of tokens."""
    done = 0
    for reply in caller.adapted(settings.CPU_MODEL, notation.ADAPTER, prompt + opening, _TOKENS):
        found = notation.lines(opening + reply.text)
        yield from found[done:]
        done = len(found)
    if unread and reply.cut:
        yield Line("unread", unread)
