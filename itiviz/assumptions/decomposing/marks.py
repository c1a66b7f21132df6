"""Whether an assumption is spelled out in its question, and by which words."""

import re

from itiviz.assumptions.breakdown import Assumption
from itiviz.assumptions.decomposing import words as w
from itiviz.evidence.keywords import content_words

_SCAFFOLDING = frozenset(
    ("exist", "call", "name", "possible", "somewhere", "one", "kind", "either", "not", "cannot")
)
_EXPLICIT_SHARE = 2 / 3


def _root(word: str) -> str:
    return w.lemma(word, "VERB") or w.lemma(word, "NOUN") or word.lower()


def roots(text: str) -> set[str]:
    """Its content words, without those that only turn a question into a statement."""
    return set(map(_root, content_words(text))) - _SCAFFOLDING


def marked(text: str, question: str, implicit: bool | None = None) -> Assumption:
    """Unless told, an assumption is explicit when the question holds most of its words."""
    own = roots(text)
    words = [word for word in re.finditer(r"[^\W_]+", question) if _root(word[0]) in own]
    if implicit is None:
        implicit = len(own & roots(question)) < _EXPLICIT_SHARE * len(own)
    spans: list[tuple[int, int]] = []
    for word in () if implicit else words:
        joined = spans and not content_words(question[spans[-1][1] : word.start()])
        spans.append((spans.pop()[0] if joined else word.start(), word.end()))
    return Assumption(text, implicit=implicit, spans=tuple(spans))
