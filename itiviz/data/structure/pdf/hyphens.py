"""Mends the words that a PDF breaks at the ends of its lines.

"refund- able" becomes "refundable", and "well- known" becomes "well-known". How the document
spells the word elsewhere decides first, and then lemminflect's English dictionary.
"""

import re
from dataclasses import replace
from itertools import pairwise

import lemminflect

from itiviz.data.structure.blocks import Block

_SOFT_HYPHEN = re.compile("\u00ad ?")
_BREAK = re.compile(r"\b(\w+)[-\u2010] (?=(\w+))")
_WORD = re.compile(r"\w+(?:[-\u2010]\w+)*")
_CONJUNCTIONS = ("and", "or")  # As in "two- and three-bedroom flats".
# A hyphen usually follows these prefixes and numbers, which the dictionary lacks.
_PREFIX = re.compile(r"non|self|anti|e|two|three|four|five|six|(?:twen|thir|for|fif|six|nine)ty")


def mended(blocks: list[Block]) -> list[Block]:
    text = "\n".join(f"{block.names}\n{block.text}" for block in blocks)
    speller = _Speller(_SOFT_HYPHEN.sub("", text))
    return [
        replace(block, text=speller.mend(block.text), names=speller.mend(block.names))
        for block in blocks
    ]


class _Speller:
    """Decides on each break with the words of one document."""

    def __init__(self, text: str) -> None:
        unbroken = re.sub(r"\b(?:\w+[-\u2010] )+\w+", " ", text).lower().replace("\u2010", "-")
        self._words = set(_WORD.findall(unbroken))
        self._pairs = {pair for word in self._words for pair in pairwise(word.split("-"))}
        # Most programs break a line only at a hyphen that the word has anyway.
        self._splits_words = any(
            self._is_word(start + end) and not (self._is_word(start) and self._is_word(end))
            for start, end in _BREAK.findall(text.lower())
        )

    def mend(self, text: str) -> str:
        return _BREAK.sub(self._mend_break, _SOFT_HYPHEN.sub("", text))

    def _mend_break(self, match: re.Match[str]) -> str:
        start, end = match.groups()
        if end in _CONJUNCTIONS and not self._is_word(start + end):
            return match[0]
        is_in_compound = match.string.endswith("-", 0, match.start())
        if self._is_one_word(start, end, is_in_compound=is_in_compound):
            return start
        return f"{start}-"

    def _is_one_word(self, start: str, end: str, *, is_in_compound: bool) -> bool:
        if not (start + end).isalpha() or (end[0].isupper() and not start.isupper()):
            return False
        start, end = start.lower(), end.lower()
        if start + end in self._words:
            return True
        if (start, end) in self._pairs or (start in ("non", "self") and self._is_word(end)):
            return False
        if self._is_word(start + end):
            return True
        if (
            is_in_compound
            or _PREFIX.fullmatch(start)
            or (self._is_word(start) and self._is_word(end))
        ):
            return False
        return self._splits_words

    def _is_word(self, word: str) -> bool:
        return word in self._words or bool(lemminflect.getAllLemmas(word))
