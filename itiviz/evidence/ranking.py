"""From many units to the few that bear on a statement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from itiviz.core import settings
from itiviz.core.arrays import Floats
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.names import without_near_names
from itiviz.evidence.passages import Excerpt
from itiviz.evidence.premises import premise
from itiviz.evidence.siblings import without_siblings
from itiviz.models.clients.calls import Caller

_BY_KEYWORDS, _BY_PHRASES, _RERANKED = 32, 4, 20


@dataclass(frozen=True)
class Rankers:
    """The embedder, which shortlists, and the cross-encoder."""

    caller: Caller
    embedder: str

    @property
    def embedder_key(self) -> str:
        return self.caller.handle(self.embedder, "embedding").key

    def vectors(self, texts: Sequence[str]) -> Floats:
        return self.caller.vectors(self.embedder, texts)

    def query_vector(self, query: str) -> Floats:
        return self.caller.vectors(self.embedder, [query], are_queries=True).ravel()

    def cosines(self, query: str, texts: Sequence[str]) -> list[float]:
        return self.caller.similarity(self.embedder, query, texts)

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        return self.caller.relevance(settings.RERANKING_MODEL, query, texts)


@dataclass(frozen=True)
class Match:
    """`coverage` is the share of the query's content words that the excerpt holds.

    `relevance` is the cross-encoder's logit.
    """

    excerpt: Excerpt
    cosine: float
    coverage: float
    relevance: float = 0.0

    @property
    def likeness(self) -> float:
        return self.cosine + 0.2 * self.coverage

    @property
    def score(self) -> float:
        """The cross-encoder alone prefers what repeats a false claim to what corrects it."""
        return self.likeness + 0.04 * self.relevance


def ranked(
    query: str, pool: Iterable[Excerpt], rankers: Rankers, sure: Iterable[Excerpt] = ()
) -> list[Match]:
    """The best first. Keywords shortlist the `pool`, and the `sure` ones join those."""
    chosen = {(each.passage.source, each.titled): each for each in sure}
    every = chosen | {(each.passage.source, each.titled): each for each in pool}
    excerpts = without_siblings(query, without_near_names(query, list(every.values())))
    if not excerpts:
        return []
    index = KeywordIndex(each.titled for each in excerpts)
    places = list(range(len(excerpts)))
    if len(places) > _BY_KEYWORDS:
        kept = (
            i for i, each in enumerate(excerpts) if (each.passage.source, each.titled) in chosen
        )
        by_phrases = index.search_phrases(query, _BY_PHRASES)
        places = sorted({*kept, *index.search(query, _BY_KEYWORDS), *by_phrases})
    if not (shortlist := [excerpts[i] for i in places]):
        return []
    cosines = rankers.cosines(query, [each.titled for each in shortlist])
    matches = map(Match, shortlist, cosines, index.coverage(query, places))
    best = sorted(matches, key=lambda match: -match.likeness)[:_RERANKED]
    scores = rankers.relevance(query, [match.excerpt.titled for match in best])
    reranked = (replace(m, relevance=score) for m, score in zip(best, scores, strict=True))
    return sorted(reranked, key=lambda match: -match.score)


def joined(matches: Sequence[Match]) -> str:
    return premise(match.excerpt for match in matches)
