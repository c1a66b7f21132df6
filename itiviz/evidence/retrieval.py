"""One question's search for evidence: documents first, then sentences."""

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.documents import Document
from itiviz.evidence.sentences import Match, SentencePool, Similarity
from itiviz.evidence.sources import Sources

_MIN_COSINE = 0.45
_MAX_SCORE_GAP = 0.25


class Retrieval:
    """A source that fails leaves a notice and is not asked again. The rest go on."""

    def __init__(self, sources: Sources, query: str, similarity: Similarity) -> None:
        self.notices = list(sources.notices)
        self._sources, self._similarity = list(sources.opened), similarity
        self._given, self._query = SentencePool(sources.given, similarity), query
        self._documents = self._search(query)
        self.found_nothing = not (self._documents or sources.given)

    def nearest(self, text: str, k: int) -> list[Match]:
        """The given sentences, then the best k of the documents for the query and for `text`."""
        return [*self._given.nearest(text, limits.SENTENCES), *self._pool(text).nearest(text, k)]

    def relevant(self, text: str, k: int) -> list[Match]:
        """`nearest` without what is beside the point, which reads as a contradiction."""
        nearest = self._pool(text).nearest(text, k)
        close = [match for match in nearest if match.cosine >= _MIN_COSINE]
        best = [match for match in close if match.score >= close[0].score - _MAX_SCORE_GAP]
        return [*self._given.nearest(text, limits.SENTENCES), *best]

    def _pool(self, text: str) -> SentencePool:
        own = [] if text == self._query else self._search(text)
        return SentencePool(dict.fromkeys((*self._documents, *own)), self._similarity)

    def _search(self, query: str) -> list[Document]:
        documents: list[Document] = []
        for source in self._sources:
            try:
                documents += source.search(query)
            except ItivizError as error:
                self.notices.append(str(error))
                self._sources = [other for other in self._sources if other is not source]
        return documents
