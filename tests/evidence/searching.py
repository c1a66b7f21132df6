"""Retrieval whose rankers are tables of scores."""

from types import SimpleNamespace

import numpy as np

from itiviz.evidence.retrieval import Retrieval


def rankers(relevance=lambda _: 0, vector=lambda _: [1.0], embedded=None):
    def vectors(texts):
        if embedded is not None:
            embedded.extend(texts)
        return np.array(list(map(vector, texts)))

    return SimpleNamespace(
        embedder_key="table",
        vectors=vectors,
        query_vector=lambda query: np.array(vector(query)),
        cosines=lambda query, texts, known: [np.dot(vector(query), vector(each)) for each in texts],
        cross_encoder_logits=lambda _, texts: list(map(relevance, texts)),
    )


def best(sources, query, k=9, **scores):
    return [
        match.excerpt for match in Retrieval(sources, query, rankers(**scores)).nearest(query, k)
    ]
