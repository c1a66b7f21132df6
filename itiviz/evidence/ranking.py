"""Ranking many excerpts, each a sentence, list item or table cell, by how they bear on a query.

Each stage is slower than the last, and sees fewer excerpts:

1. Excerpts about a look-alike of what the query names are dropped, such as another product.
2. BM25 shortlists 32 by the query's words, and a few more by its phrases.
3. Those are ordered by embedding cosine, BM25, and the share of the query's words that they hold.
4. A cross-encoder reads the first 12, and its logit is added to their scores.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from itiviz.core import settings
from itiviz.core.arrays import Floats
from itiviz.evidence.keywords import KeywordIndex
from itiviz.evidence.names import without_jumbled_names
from itiviz.evidence.passages import Excerpt
from itiviz.evidence.premises import join_excerpts
from itiviz.evidence.siblings import without_siblings
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Premise

_SHORTLISTED_BY_WORDS = 32
_SHORTLISTED_BY_PHRASES = 4
_RERANKED = 12
# The weights of the other scores, where the embedding cosine has a weight of 1.
_BM25_WEIGHT = 0.01
_COVERAGE_WEIGHT = 0.15
_CROSS_ENCODER_WEIGHT = 0.08


@dataclass(frozen=True)
class Rankers:
    """The two models that rank texts: an embedding model and a cross-encoder.

    `embedder` is the first one's name, and the second is always the same. `caller` loads models by
    name, runs them and caches the calls.
    """

    caller: Caller
    embedder: str

    @property
    def embedder_key(self) -> str:
        """Identifies the embedder's weights."""
        return self.caller.handle(self.embedder, "embedding").key

    def vectors(self, texts: Sequence[str]) -> Floats:
        """Embed texts, as (text, dimension)."""
        return self.caller.vectors(self.embedder, texts)

    def query_vector(self, query: str) -> Floats:
        return self.caller.vectors(self.embedder, [query], are_queries=True).ravel()

    def cosines(self, query: str, texts: Sequence[str], known: Mapping[str, Floats]) -> list[float]:
        return self.caller.similarity(self.embedder, query, texts, known)

    def cross_encoder_logits(self, query: str, texts: Sequence[str]) -> list[float]:
        return self.caller.relevance(settings.RERANKING_MODEL, query, texts)


@dataclass(frozen=True)
class Match:
    """An excerpt with its scores for one query.

    Attributes:
        excerpt: The sentence, list item or table cell.
        cosine: The cosine between the excerpt's embedding and the query's.
        coverage: The share of the query's content words that the excerpt holds.
        bm25: Its keyword score, among the excerpts that were ranked with it.
        relevance: The cross-encoder's logit.
    """

    excerpt: Excerpt
    cosine: float
    coverage: float
    bm25: float = 0.0
    relevance: float = 0.0

    @property
    def shortlist_score(self) -> float:
        return self.cosine + _COVERAGE_WEIGHT * self.coverage + _BM25_WEIGHT * self.bm25

    @property
    def score(self) -> float:
        """The final score.

        The cross-encoder has little weight. Alone, it prefers a text that repeats a false claim to
        one that corrects it.
        """
        return self.shortlist_score + _CROSS_ENCODER_WEIGHT * self.relevance


def rank(
    query: str,
    candidates: Iterable[Excerpt],
    rankers: Rankers,
    preselected: Iterable[Excerpt] = (),
    known_vectors: Mapping[str, Floats] | None = None,
) -> list[Match]:
    """Return the best matches among `candidates` and `preselected`, the best first.

    The `preselected` excerpts are shortlisted even if they share no word with the query.
    `known_vectors` has the embeddings that a collection holds already, by their text.
    """
    distinct = {_identity(excerpt): excerpt for excerpt in preselected}
    preselected_ids = set(distinct)
    for excerpt in candidates:
        distinct[_identity(excerpt)] = excerpt
    excerpts = without_jumbled_names(query, list(distinct.values()))
    excerpts = without_siblings(query, excerpts)
    if not excerpts:
        return []

    index = KeywordIndex(excerpt.with_heading for excerpt in excerpts)
    bm25 = index.scores(query)
    positions = list(range(len(excerpts)))
    if len(excerpts) > _SHORTLISTED_BY_WORDS:
        chosen = {i for i in positions if _identity(excerpts[i]) in preselected_ids}
        chosen.update(list(bm25)[:_SHORTLISTED_BY_WORDS])
        chosen.update(index.search_phrases(query, _SHORTLISTED_BY_PHRASES))
        positions = sorted(chosen)
    if not positions:
        return []

    texts = [excerpts[i].with_heading for i in positions]
    cosines = rankers.cosines(query, texts, known_vectors or {})
    coverages = index.coverage(query, positions)
    matches = [
        Match(excerpts[i], cosine, coverage, bm25.get(i, 0.0))
        for i, cosine, coverage in zip(positions, cosines, coverages, strict=True)
    ]
    matches.sort(key=lambda match: -match.shortlist_score)
    return _rerank(query, matches[:_RERANKED], rankers)


def _rerank(query: str, matches: Sequence[Match], rankers: Rankers) -> list[Match]:
    logits = rankers.cross_encoder_logits(query, [match.excerpt.with_heading for match in matches])
    scored = [replace(match, relevance=logit) for match, logit in zip(matches, logits, strict=True)]
    return sorted(scored, key=lambda match: -match.score)


def _identity(excerpt: Excerpt) -> tuple[str, str]:
    """The same words under the same heading of the same document count as one excerpt."""
    return excerpt.passage.source, excerpt.with_heading


def premise_of(matches: Sequence[Match]) -> Premise:
    """Join matches into the one text that a model reads as its evidence."""
    return join_excerpts([match.excerpt for match in matches])


def evidence_text(matches: Sequence[Match]) -> str:
    return premise_of(matches).text


def merged(rankings: Sequence[Sequence[Match]]) -> list[Match]:
    """Merge the results of several queries by reciprocal rank fusion.

    An excerpt earns 1/2 for a first place, 1/3 for a second, and so on. Scores would not do, since
    those of different queries cannot be compared.
    """
    matches: dict[tuple[str, str], Match] = {}
    points: dict[tuple[str, str], float] = defaultdict(float)
    for ranking in rankings:
        for place, match in enumerate(ranking, start=1):
            identity = _identity(match.excerpt)
            matches.setdefault(identity, match)
            points[identity] += 1 / (place + 1)
    return [matches[identity] for identity in sorted(points, key=lambda each: -points[each])]
