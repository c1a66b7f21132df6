"""Which of a statement's words are in the text that it came from, and where."""

import re
from difflib import get_close_matches

import lemminflect

from itiviz.assumptions.breakdown import Assumption
from itiviz.evidence.keywords import content_words
from itiviz.evidence.premises import has_negation

_SCAFFOLDING = frozenset(
    ("exist", "call", "name", "possible", "somewhere", "one", "kind", "either", "not", "cannot")
)
_EXPLICIT_SHARE, _TYPO = 2 / 3, 0.75


def _root(word: str) -> str:
    word = word.lower()
    forms = lemminflect.getAllLemmas(word)
    lemmas = forms.get("VERB") or forms.get("NOUN") or (word,)
    return word if word in lemmas else str(lemmas[0])


def roots(text: str) -> set[str]:
    """Its content words, without those that only turn a question into a statement."""
    return set(map(_root, content_words(text))) - _SCAFFOLDING


def new_roots(text: str, source: str) -> set[str]:
    """Those that the source lacks. A mended typo is not new."""
    known = roots(source)
    return {root for root in roots(text) - known if not get_close_matches(root, known, 1, _TYPO)}


def new_specifics(text: str, source: str) -> set[str]:
    """Its numbers and names that the source lacks."""
    opening = re.match(r"\W*([A-Z]\w+)", text)
    names = re.findall(r"(?<=\w[ (-])[A-Z][^\W\d]+", text)
    names += [opening[1]] if opening and not lemminflect.getAllLemmas(opening[1].lower()) else []
    return (numbers(text) - numbers(source)) | new_roots(" ".join(names), source)


def numbers(text: str) -> set[str]:
    return {found.replace(",", "") for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


def is_repeat(text: str, earlier: str) -> bool:
    """Whether both have the same words, and both or neither are negated."""
    return roots(text) == roots(earlier) and has_negation(text) == has_negation(earlier)


def is_spelled_out(text: str, question: str) -> bool:
    own = roots(text)
    return len(own & roots(question)) >= _EXPLICIT_SHARE * len(own)


def marked(text: str, question: str, *, implicit: bool) -> Assumption:
    own = roots(text)
    words = [word for word in re.finditer(r"[^\W_]+", question) if _root(word[0]) in own]
    spans: list[tuple[int, int]] = []
    for word in () if implicit else words:
        joined = spans and not content_words(question[spans[-1][1] : word.start()])
        spans.append((spans.pop()[0] if joined else word.start(), word.end()))
    return Assumption(text, implicit=implicit, spans=tuple(spans))
