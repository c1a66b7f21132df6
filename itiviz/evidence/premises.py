"""Turning retrieved excerpts into the premise: the text that an entailment model reads as true.

An excerpt is a sentence, list item or table cell. Its `unit` has its `text`, its `kind` ("text",
"item" or "cell") and its `lead`: a list's lead-in, or a cell's "row, column".

Not every excerpt is meant as it stands, since a document may list myths in order to correct them.
Where the document says that such an item is false, the premise says so too. Where it does not, the
item is only a possible myth, and is never used to call a statement true or false.
"""

import re
from collections.abc import Sequence

from itiviz.evidence.passages import Excerpt
from itiviz.models.clients.messages import Premise

_NEGATION = re.compile(r"\b(not|no|never|neither|nor|cannot|none)\b|n['’]t\b", re.IGNORECASE)
_MYTHS = re.compile(r"\b(myths|misconceptions|false beliefs|misunderstandings)\b", re.IGNORECASE)
_FACTS = re.compile(r"\b(facts?|reality|truth)\b", re.IGNORECASE)
# A lead-in that ends like "None of these is true:" or "These claims are all false:".
_ALL_FALSE = re.compile(
    r"\b(none( of \w+( \w+)?)? (is|are) true|(is|are)( all)? (false|untrue|wrong|not true))\W*$",
    re.IGNORECASE,
)
# A label is a word, perhaps a number, and a colon or a dash: "Myth:", "Myth #3 –", "The truth:".
_LABEL_END = r"(?: #?\d+)?(?:\s*:|\s+[–—-])\s*"
_ITEM_NUMBER = r"(?:\(?\w{1,4}[.)] )?"  # It comes first in a numbered list, as "2." or "(b)".
_MYTH_LABEL = re.compile(rf"{_ITEM_NUMBER}(?:myth|misconception){_LABEL_END}", re.IGNORECASE)
_FACT_LABEL = re.compile(
    rf"{_ITEM_NUMBER}(?:the )?(?:fact|reality|truth){_LABEL_END}", re.IGNORECASE
)


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(text))


def join_excerpts(excerpts: Sequence[Excerpt]) -> Premise:
    """Join excerpts into one text, grouped under their headings.

    The sections keep the order in which they first appear. Within one, the document's order holds.
    The premise's `units` are in the order of `excerpts`.
    """
    by_section: dict[tuple[str, str], list[Excerpt]] = {}
    for excerpt in excerpts:
        by_section.setdefault((excerpt.passage.source, excerpt.heading), []).append(excerpt)

    text = ""
    spans = {}
    for (_source, heading), section in by_section.items():
        section.sort(key=lambda excerpt: (excerpt.passage.number, excerpt.position))
        if heading:
            text += f"{heading}: "
        for excerpt in section:
            statement = _with_full_stop(literal_statement(excerpt))
            spans[excerpt] = (len(text), len(text) + len(statement))
            text += f"{statement} "
    return Premise(text.rstrip(), tuple(spans[excerpt] for excerpt in excerpts))


def _with_full_stop(text: str) -> str:
    return text if text[-1] in '.!?"”' else f"{text}."


def literal_statement(excerpt: Excerpt) -> str:
    """Word an excerpt so that it can be taken literally.

    An entailment model takes a labelled myth for a fact, and overlooks a table cell's bare "No".
    """
    unit = excerpt.unit
    if unit.kind == "cell" and unit.text.lower() == "no":
        return f"{unit.lead} none."
    if _is_declared_false(excerpt):
        label = _MYTH_LABEL.match(unit.text)
        myth = unit.text[label.end() :] if label else re.sub(_ITEM_NUMBER, "", unit.text, count=1)
        return f"It is not true that {myth}"
    return excerpt.text


def is_possible_myth(excerpt: Excerpt) -> bool:
    """Whether it is listed as a myth, and its document does not say that it is false.

    Such a list may hold errors ("Common myths"), their corrections, or stories ("Greek myths").
    So it can neither support nor refute a statement.
    """
    return _is_listed_as_myth(excerpt) and not _is_declared_false(excerpt)


def _is_declared_false(excerpt: Excerpt) -> bool:
    """Whether it is the start of "Myth: … Fact: …", or a myth after "None of these is true"."""
    if _MYTH_LABEL.match(excerpt.unit.text):
        following = excerpt.passage.units[excerpt.position + 1 :]
        if any(_FACT_LABEL.match(unit.text) for unit in following):
            return True
    return bool(_ALL_FALSE.search(excerpt.unit.lead)) and _is_listed_as_myth(excerpt)


def _is_listed_as_myth(excerpt: Excerpt) -> bool:
    """Whether it is labelled "Myth", or is an item or a cell under a title about myths."""
    unit = excerpt.unit
    lead = unit.lead
    if unit.kind == "cell":
        lead = lead.split(", ")[-1]  # Only the column's name counts, not the row's.
    if _MYTH_LABEL.match(unit.text) or _MYTH_LABEL.fullmatch(lead):
        return True
    if unit.kind == "text" or _FACT_LABEL.match(unit.text):
        return False
    # The nearest title that speaks of myths or facts decides.
    for title in (lead, excerpt.nearest_heading, *reversed(excerpt.passage.section)):
        if _MYTHS.search(title):
            return True
        if _FACTS.search(title):
            return False
    return False
