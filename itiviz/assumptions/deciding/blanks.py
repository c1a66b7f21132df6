"""Finding out whether the evidence has another name, date or number than a statement has.

1. Each name, date or number in the statement is a possible blank.
2. The blank becomes a question: "The cafe opens at 12pm." gives "The cafe opens at what time?"
3. An extractive question-answering model, the reader, finds the answer in the evidence.
4. If that is of the same kind and differs, it fills the blank: "The cafe opens at 9am."
5. The validator, an entailment model, says how far the evidence supports the new statement.

Strong support for it is a sign that the statement is false, and it also serves as the correction.

The evidence is a list of `Match`es, each a retrieved sentence with its search scores.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from itiviz.assumptions.deciding.validator import Validator
from itiviz.core import settings
from itiviz.evidence.keywords import content_words
from itiviz.evidence.ranking import Match, evidence_text

_COUNTS = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# Each kind of blank, with its pattern and the words that ask for it. The first that fits counts.
_KINDS = {
    "day": (r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day", "which day"),
    "month": (_MONTHS, "which month"),
    "time": (r"\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d", "what time"),  # "9am", "9.30 pm", "21:30"
    "year": (r"(?:1\d|20)\d\d", "what year"),  # 1000 to 2099
    "place": (rf"\d+(?:st|nd|rd|th)|{_ORDINALS}", "which"),  # A place in an order: "3rd", "third"
    "price": (r"[$£€]\d+(?:[.,]\d+)*", "how much"),
    "count": (rf"\d+(?:[.,]\d+)*|{_COUNTS}", "how many"),
    # Capitalised words, perhaps with a particle: "Paris", "Ludwig van Beethoven"
    "name": (r"[A-Z][^\W\d]+(?:[ -](?:(?:of|de|da|van|von) )?[A-Z][^\W\d]+)*", "what"),
}
# Matches any kind, in a group named after that kind. An "s" may follow, as in "Mondays" or "1990s".
_BLANK = re.compile(
    "|".join(rf"(?<!\w)(?P<{kind}>{pattern})(?=s?\b)" for kind, (pattern, _) in _KINDS.items())
)
_MAX_BLANKS = 3


class Substitution(NamedTuple):
    """A statement in which one blank is filled from the evidence.

    Attributes:
        text: The new statement.
        kind: What was replaced, such as "name" or "year".
        match: The retrieved sentence that gave the filling.
        supports: The probability that this sentence supports the new statement.
    """

    text: str
    kind: str
    match: Match
    supports: float


class _Blank(NamedTuple):
    """A name, date or number, with the text before and after it."""

    kind: str
    before: str
    value: str
    after: str

    def filled_with(self, filling: str) -> str:
        return self.before + filling + self.after

    def as_question(self) -> str:
        _pattern, question_words = _KINDS[self.kind]
        return self.filled_with(question_words).rstrip(".") + "?"


def find_substitution(
    statement: str, matches: Sequence[Match], validator: Validator
) -> Substitution | None:
    """Return the reader's surest filling that differs from the statement's own, if there is one."""
    evidence = evidence_text(matches)
    # Numbers and dates are tried before names, and first those that the evidence lacks.
    blanks = _find_blanks(statement)
    blanks.sort(key=lambda blank: (blank.kind == "name", blank.value in evidence))
    blanks = blanks[:_MAX_BLANKS]
    if not blanks:
        return None

    questions = [(blank.as_question(), evidence) for blank in blanks]
    spans = validator.caller.spans(settings.READING_MODEL, questions)
    # A span's `lead` is the reader's log-odds for it against there being no answer.
    surest_first = sorted(zip(blanks, spans, strict=True), key=lambda pair: -pair[1].lead)
    for blank, span in surest_first:
        answer = evidence[span.start : span.end]
        fillings = [other.value for other in _find_blanks(answer) if other.kind == blank.kind]
        sources = [match for match in matches if answer in match.excerpt.with_heading]
        if fillings and sources and _differs(blank, fillings[0], sources[0]):
            text = blank.filled_with(fillings[0])
            stance = validator.stance(evidence_text([sources[0]]), text)
            return Substitution(text, blank.kind, sources[0], stance.supports)
    return None


def _find_blanks(text: str) -> list[_Blank]:
    return [
        _Blank(str(hit.lastgroup), text[: hit.start()], hit[0], text[hit.end() :])
        for hit in _BLANK.finditer(text)
        if content_words(hit[0])  # A capitalised stop word, such as "The", is no name.
    ]


def _differs(blank: _Blank, filling: str, source: Match) -> bool:
    """Whether the filling says something other than the blank's own value."""
    if blank.kind != "name":
        return _normalize_number(filling) != _normalize_number(blank.value)
    # If the source sentence has the statement's name too, the other name is no replacement. It may
    # be a second name for the same thing.
    source_words = set(content_words(source.excerpt.with_heading))
    source_has_name = set(content_words(blank.value)) <= source_words
    statement = blank.filled_with(blank.value)
    return not source_has_name and filling not in statement


def _normalize_number(text: str) -> str:
    """Write a number in one way, so that "two", "2nd" and "2.00" all give "2"."""
    counts, ordinals = _COUNTS.split("|"), _ORDINALS.split("|")
    if text in counts:
        return str(counts.index(text) + 2)  # That list starts at "two".
    if text in ordinals:
        return str(ordinals.index(text) + 1)  # That list starts at "first".
    # Drop commas and spaces, a ".00" or ":00", and an ordinal's ending.
    return re.sub(r"[, ]|[.:]00\b|(?<=\d)(?:st|nd|rd|th)", "", text)
