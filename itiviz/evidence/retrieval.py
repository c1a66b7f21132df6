"""Searching for the evidence on one question and its assumptions.

As in Wang and Blanco's paper on questions with false assumptions, the search narrows from documents
to sentences. What it returns are units: sentences, list items or table cells.

1. Each source gives a collection of documents for the question. Wikipedia fetches a few articles,
   and a folder gives all its files.
2. BM25 picks passages, each a few neighbouring units, from each collection. It does so both for the
   question and for the `text` to be checked, usually one assumption. A small collection also gives
   the units whose embeddings are nearest.
3. Units about a look-alike, such as another product than the one named, are dropped.
4. BM25 shortlists the units, and an embedder and a cross-encoder rank them. See `ranking.py`.
5. To judge the text true or false, the best k are taken. Items of a list such as "Common myths"
   may be false, so they are left out.

`Sources.given` are documents that were chosen for this question, for instance by a benchmark's
authors. They skip the search, and their units come first. A `Match` is a unit with its scores.
"""

from collections import ChainMap
from collections.abc import Sequence

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.collection import Collection
from itiviz.evidence.passages import Excerpt, Passage, passages
from itiviz.evidence.premises import is_possible_myth
from itiviz.evidence.ranking import Match, Rankers, merged, rank
from itiviz.evidence.sources import Sources

MESSAGE_UNITS = 7  # How many are read with a whole message.


class Retrieval:
    """The search for one question. `query` is that question, perhaps worded as a statement.

    A source that fails adds a message to `notices`, and the others go on.
    """

    def __init__(self, sources: Sources, query: str, rankers: Rankers) -> None:
        self.notices = list(sources.notices)
        self._rankers = rankers
        self._matches_by_text: dict[str, list[Match]] = {}

        self._collections: list[Collection] = []
        for source in sources.opened:
            try:
                self._collections.append(source.collection(query))
            except ItivizError as error:
                self.notices.append(str(error))

        self._given_excerpts: list[Excerpt] = []
        for document in sources.given:
            for passage in passages(document):
                self._given_excerpts += passage.excerpts
        self._query_passages = self._keyword_passages(query)

    def search(self, text: str) -> list[Match]:
        """Rank the units of the passages found for `text` and for the question, the best first."""
        if text not in self._matches_by_text:
            nearest_in_meaning = []
            vectors = []
            for collection in self._collections:
                nearest_in_meaning += collection.by_meaning(text, self._rankers)
                vectors.append(collection.vectors(self._rankers))
            candidates = []
            for passage in self._keyword_passages(text) + self._query_passages:
                candidates += passage.excerpts
            self._matches_by_text[text] = rank(
                text, candidates, self._rankers, nearest_in_meaning, ChainMap(*vectors)
            )
        return self._matches_by_text[text]

    def nearest(self, text: str, k: int) -> list[Match]:
        """Return the given units, and then the best k from the search."""
        return self._rank_given(text) + self.search(text)[:k]

    def relevant(self, text: str, k: int) -> list[Match]:
        """Return the units by which the text may be judged true or false."""
        return without_possible_myths(self.nearest(text, k))

    def for_message(self, message: str, statements: Sequence[str]) -> list[Match]:
        """Return the units by which a whole message is judged and answered.

        A chatty message is a poor query, so its sentences and the `statements` that were drawn from
        it are searched for too.
        """
        queries = dict.fromkeys([message, *split_sentences(message), *statements])
        matches = merged([self._rank_given(query) + self.search(query) for query in queries])
        return without_possible_myths(matches)[:MESSAGE_UNITS]

    def possible_myths(self, text: str, k: int) -> list[Match]:
        """Return the units that would be relevant if they were not in a list of myths."""
        return [match for match in self.nearest(text, k) if is_possible_myth(match.excerpt)]

    def _rank_given(self, text: str) -> list[Match]:
        return rank(text, self._given_excerpts, self._rankers)[: limits.SENTENCES]

    def _keyword_passages(self, text: str) -> list[Passage]:
        hits = []
        for collection in self._collections:
            hits += collection.by_keywords(text)
        return hits


def without_possible_myths(matches: list[Match]) -> list[Match]:
    return [match for match in matches if not is_possible_myth(match.excerpt)]
