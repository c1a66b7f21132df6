"""Excerpts as the validator reads them."""

import re
from collections.abc import Iterable

from itiviz.evidence.passages import Excerpt

_NEGATION = re.compile(r"\b(not|no|never|neither|nor|cannot|none)\b|n['’]t\b", re.IGNORECASE)
_MYTHS = re.compile(r"\b(myths|misconceptions|false beliefs|misunderstandings)\W*$", re.IGNORECASE)
_MYTH = re.compile(r"(?:myth|misconception)(?: #?\d+)?\s*[:–—-]\s*", re.IGNORECASE)
_CORRECTS = re.compile(r"\b(facts?|myths?|actually|contrary|although|despite)\b", re.IGNORECASE)


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(text))


def stated(excerpt: Excerpt) -> str:
    """An entailment model takes a listed myth for a fact, and overlooks a cell's bare "No"."""
    unit = excerpt.unit
    if unit.kind == "cell" and unit.text.lower() == "no":
        return f"{unit.lead} none."
    if (label := _MYTH.match(unit.text)) or _is_listed_myth(excerpt):
        return f"It is not true that {unit.text[label.end() if label else 0 :]}"
    return excerpt.text


def _is_listed_myth(excerpt: Excerpt) -> bool:
    """Such lists often give the corrections instead."""
    unit, heading = excerpt.unit, (excerpt.unit.section or ("",))[-1]
    is_marked = any(
        _MYTHS.search(text) and "fact" not in text.lower() for text in (heading, unit.lead)
    )
    corrects = has_negation(unit.text) or _CORRECTS.search(unit.text)
    return unit.kind == "item" and is_marked and not corrects


def premise(excerpts: Iterable[Excerpt]) -> str:
    """As one text: the first one's section first, each under its headings and in its own order."""
    sections: dict[tuple[str, str], list[Excerpt]] = {}
    for excerpt in excerpts:
        sections.setdefault((excerpt.passage.source, excerpt.heading), []).append(excerpt)
    parts: list[str] = []
    for (_, heading), own in sections.items():
        texts = map(stated, sorted(own, key=lambda each: (each.passage.number, each.place)))
        body = " ".join(text + "." * (text[-1] not in '.!?"”') for text in texts)
        parts.append(f"{heading}: {body}" if heading else body)
    return " ".join(parts)
