"""From retrieved documents to the few sentences that bear on a statement."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sentencex

from itiviz.core.arrays import Floats
from itiviz.data.documents import Document
from itiviz.evidence.keywords import KeywordIndex

_SHORTLIST = 40
_LONGEST = 1_000
_BLOCK_START = re.compile(r"\n\s*\n|^\s*#+ .*$|^\s*(?:[-*•]|\d+[.)])\s+", re.MULTILINE)

Similarity = Callable[[str, Sequence[str]], Floats]


@dataclass(frozen=True)
class Sentence:
    text: str
    document: Document

    @property
    def titled(self) -> str:
        """With its document's title, which is usually what "it" or "they" stands for."""
        return f"{self.document.title}: {self.text}" if self.document.title else self.text


@dataclass(frozen=True)
class Match:
    """`coverage` is the share of the query's content words that the sentence holds."""

    sentence: Sentence
    cosine: float
    coverage: float

    @property
    def score(self) -> float:
        return self.cosine + 0.2 * self.coverage


def split_sentences(text: str) -> list[str]:
    """Single line breaks are wrapping; blank lines, headings and bullets end a sentence."""
    blocks = (" ".join(block.split()) for block in _BLOCK_START.split(text))
    sentences = (
        sentence.strip() for block in blocks for sentence in sentencex.segment("en", block)
    )
    return [s[i : i + _LONGEST] for s in sentences for i in range(0, len(s), _LONGEST)]


class SentencePool:
    """Keywords make a shortlist, which embeddings and shared words put in order."""

    def __init__(self, documents: Iterable[Document], similarity: Similarity) -> None:
        found = {text: Sentence(text, d) for d in documents for text in split_sentences(d.text)}
        self._sentences = list(found.values())
        self._index = KeywordIndex(("", sentence.titled) for sentence in self._sentences)
        self._similarity = similarity

    def nearest(self, query: str, k: int) -> list[Match]:
        """At most k sentences, best first."""
        positions = self._index.search(query, _SHORTLIST)
        if not positions:
            return []
        shortlist = [self._sentences[i] for i in positions]
        cosines = self._similarity(query, [sentence.titled for sentence in shortlist]).tolist()
        matches = map(Match, shortlist, cosines, self._index.coverage(query, positions))
        return sorted(matches, key=lambda match: match.score, reverse=True)[:k]
