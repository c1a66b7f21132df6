"""From retrieved documents to the few sentences that bear on a statement."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sentencex

from itiviz.data.documents import Document
from itiviz.evidence.keywords import KeywordIndex

_SHORTLIST = 40
_LONGEST = 1_000
_BLOCK_START = re.compile(r"\n\s*\n|^\s*#+ .*$|^\s*(?:[-*•]|\d+[.)])\s+", re.MULTILINE)

Similarity = Callable[[str, Sequence[str]], Sequence[float]]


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
    position: int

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
        """At most k sentences, best first. A small pool needs no shortlist."""
        positions = list(range(len(self._sentences)))
        if len(positions) > _SHORTLIST:
            positions = self._index.search(query, _SHORTLIST)
        if not positions:
            return []
        shortlist = [self._sentences[i] for i in positions]
        cosines = self._similarity(query, [sentence.titled for sentence in shortlist])
        coverages = self._index.coverage(query, positions)
        matches = map(Match, shortlist, cosines, coverages, positions)
        return sorted(matches, key=lambda match: match.score, reverse=True)[:k]


def passage(matches: Sequence[Match]) -> str:
    """The best document first, each with its title and its sentences in their own order."""
    parts: list[str] = []
    for document in dict.fromkeys(match.sentence.document for match in matches):
        own = (match for match in matches if match.sentence.document == document)
        first, *rest = (match.sentence for match in sorted(own, key=lambda m: m.position))
        parts += (first.titled, *(sentence.text for sentence in rest))
    return " ".join(parts)
