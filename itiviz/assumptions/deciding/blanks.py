"""Blanking a statement's name, date or number, and reading it back from the evidence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from itiviz.assumptions.deciding.validator import Validator
from itiviz.core import settings
from itiviz.evidence.keywords import content_words
from itiviz.evidence.ranking import Match, joined

_COUNTS = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_PLACES = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# What can stand in for what, and the words that ask for it. The first that fits counts.
_KINDS = {
    "day": (r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day", "which day"),
    "month": (_MONTHS, "which month"),
    "time": (r"\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d", "what time"),
    "year": (r"(?:1\d|20)\d\d", "what year"),
    "place": (rf"\d+(?:st|nd|rd|th)|{_PLACES}", "which"),
    "price": (r"[$£€]\d+(?:[.,]\d+)*", "how much"),
    "count": (rf"\d+(?:[.,]\d+)*|{_COUNTS}", "how many"),
    "name": (r"[A-Z][^\W\d]+(?:[ -](?:(?:of|de|da|van|von) )?[A-Z][^\W\d]+)*", "what"),
}
_BLANK = re.compile(
    "|".join(rf"(?<!\w)(?P<{kind}>{pattern})(?=s?\b)" for kind, (pattern, _) in _KINDS.items())
)
_TRIED = 3


class Swap(NamedTuple):
    """The statement with what `match` has for one blank, and how far `match` supports that."""

    text: str
    kind: str
    match: Match
    supports: float


def swapped(statement: str, matches: Sequence[Match], validator: Validator) -> Swap | None:
    """The reader's surest filling that differs from the statement's own."""
    passage = joined(matches)
    blanks = sorted(_blanks(statement), key=lambda b: (b.lastgroup == "name", b[0] in passage))
    if not (blanks := blanks[:_TRIED]):
        return None
    pairs = [(_filled(b, _KINDS[str(b.lastgroup)][1]).rstrip(".") + "?", passage) for b in blanks]
    spans = validator.caller.spans(settings.READING_MODEL, pairs)
    for blank, span in sorted(zip(blanks, spans, strict=True), key=lambda pair: -pair[1].lead):
        read = passage[span.start : span.end]
        filling = next((b[0] for b in _blanks(read) if b.lastgroup == blank.lastgroup), "")
        source = next((match for match in matches if read in match.excerpt.titled), None)
        if filling and source and _differs(blank, filling, source):
            text = _filled(blank, filling)
            supports = validator.stance(joined([source]), text).supports
            return Swap(text, str(blank.lastgroup), source, supports)
    return None


def _blanks(text: str) -> Iterator[re.Match[str]]:
    return (blank for blank in _BLANK.finditer(text) if content_words(blank[0]))


def _filled(blank: re.Match[str], filling: str) -> str:
    return blank.string[: blank.start()] + filling + blank.string[blank.end() :]


def _differs(blank: re.Match[str], filling: str, source: Match) -> bool:
    """A name that the source has too is the subject, or a second name for the same thing."""
    if blank.lastgroup != "name":
        return _value(filling) != _value(blank[0])
    in_source = set(content_words(blank[0])) <= set(content_words(source.excerpt.titled))
    return not (in_source or filling in blank.string)


def _value(text: str) -> str:
    for words, start in ((_COUNTS.split("|"), 2), (_PLACES.split("|"), 1)):
        if text in words:
            return str(words.index(text) + start)
    return re.sub(r"[, ]|[.:]00\b|(?<=\d)(?:st|nd|rd|th)", "", text)
