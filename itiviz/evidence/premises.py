"""Excerpts as the validator reads them."""

import re
from collections.abc import Iterable

from itiviz.evidence.passages import Excerpt

_NEGATION = re.compile(r"\b(not|no|never|neither|nor|cannot|none)\b|n['’]t\b", re.IGNORECASE)
_MYTHS = re.compile(r"\b(myths|misconceptions|false beliefs|misunderstandings)\b", re.IGNORECASE)
_FACTS = re.compile(r"\b(facts?|reality|truth)\b", re.IGNORECASE)
_ALL_FALSE = re.compile(
    r"\b(none( of \w+( \w+)?)? (is|are) true|(is|are)( all)? (false|untrue|wrong|not true))\W*$",
    re.IGNORECASE,
)
_LABEL_END = r"(?: #?\d+)?(?:\s*:|\s+[–—-])\s*"
_MYTH_LABEL = re.compile(rf"(?:myth|misconception){_LABEL_END}", re.IGNORECASE)
_FACT_LABEL = re.compile(rf"(?:the )?(?:fact|reality|truth){_LABEL_END}", re.IGNORECASE)


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(text))


def stated(excerpt: Excerpt) -> str:
    """An entailment model takes a labelled myth for a fact, and overlooks a cell's bare "No"."""
    unit = excerpt.unit
    if unit.kind == "cell" and unit.text.lower() == "no":
        return f"{unit.lead} none."
    if _is_disowned(excerpt):
        label = _MYTH_LABEL.match(unit.text)
        return f"It is not true that {unit.text[label.end() :] if label else unit.text}"
    return excerpt.text


def is_ambiguous(excerpt: Excerpt) -> bool:
    """Whether it is listed as a myth, and its document does not say that it is false.

    Such a list may hold errors ("Common myths"), their corrections, or stories ("Greek myths").
    So it can neither support nor refute a statement.
    """
    return _is_listed_as_myth(excerpt) and not _is_disowned(excerpt)


def _is_disowned(excerpt: Excerpt) -> bool:
    """Whether it is the start of "Myth: … Fact: …", or a myth after "None of these is true"."""
    if _MYTH_LABEL.match(excerpt.unit.text):
        following = excerpt.passage.units[excerpt.place + 1 :]
        if any(_FACT_LABEL.match(unit.text) for unit in following):
            return True
    return bool(_ALL_FALSE.search(excerpt.unit.lead)) and _is_listed_as_myth(excerpt)


def _is_listed_as_myth(excerpt: Excerpt) -> bool:
    unit = excerpt.unit
    lead = unit.lead.rpartition(", ")[2] if unit.kind == "cell" else unit.lead  # Not a row's name.
    if _MYTH_LABEL.match(unit.text) or _MYTH_LABEL.fullmatch(lead):
        return True
    if unit.kind == "text" or _FACT_LABEL.match(unit.text):
        return False
    # The nearest title that speaks of myths or facts decides.
    for title in (lead, *unit.section[-1:], *reversed(excerpt.passage.section)):
        if _MYTHS.search(title):
            return True
        if _FACTS.search(title):
            return False
    return False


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
