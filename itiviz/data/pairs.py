"""Finding a premise set's minimal pairs. Twins in two splits would each mislead about the other."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csgraph

from itiviz.core.arrays import Integers
from itiviz.data.dataset import Dataset, Row
from itiviz.data.twins import twin_groups

_ALIKE = 0.5
_EVERY_PAIR_ROWS = 8_000  # Comparing every pair takes 3 s at this size, and grows as its square.


def linked(dataset: Dataset) -> Integers:
    """Each row's unit: its question, joined with those that it is paired with."""
    links = np.array([*_links(dataset)], dtype=int).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), dataset.groups[links].T), (dataset.questions,) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1][dataset.groups])


def _links(dataset: Dataset) -> Iterator[tuple[int, int]]:
    """As the file names them, or else by wording and by order.

    FalseQA lists its flawed questions and then their sound twins in the same order.
    """
    first: dict[str, int] = {}
    for i, row in enumerate(dataset.rows):
        if row.pair:
            yield first.setdefault(row.pair, i), i
    is_named = dataset.kind == "contrast" or all(row.pair for row in dataset.rows)
    if not is_named and 0 < dataset.positives < len(dataset.rows):
        is_small = len(dataset.rows) <= _EVERY_PAIR_ROWS
        yield from _by_wording(dataset) if is_small else _by_words(dataset)
        half = len(dataset.rows) // 2
        if not first and dataset.labels.tolist() == [True] * half + [False] * half:
            yield from ((i, i + half) for i in range(half))


def _by_words(dataset: Dataset) -> Iterator[tuple[int, int]]:
    """Questions that differ in a word or two, in about linear time."""
    groups = twin_groups([row.question for row in dataset.rows], dataset.labels).tolist()
    return (
        (i, j) for i, j in enumerate(groups) if not (dataset.rows[i].pair and dataset.rows[j].pair)
    )


def _by_wording(dataset: Dataset) -> Iterator[tuple[int, int]]:
    """A flawed and a sound question that are alike, and each the other's nearest."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    x = vectorizer.fit_transform(row.question for row in dataset.rows)
    flawed, sound = np.flatnonzero(dataset.labels), np.flatnonzero(~dataset.labels)
    distance, twin = NearestNeighbors(metric="cosine").fit(x[sound]).kneighbors(x[flawed], 1)
    _, back = NearestNeighbors(metric="cosine").fit(x[flawed]).kneighbors(x[sound], 1)
    for i, j in enumerate(twin[:, 0]):
        is_named = dataset.rows[flawed[i]].pair and dataset.rows[sound[j]].pair
        if not is_named and back[j, 0] == i and distance[i, 0] < 1 - _ALIKE:
            yield int(flawed[i]), int(sound[j])


def overlap(tested: Sequence[Row], training: Sequence[Row]) -> tuple[int, int]:
    """How many tested questions were trained on, in any letter case, and how many only as twins."""

    def bare(row: Row) -> Row:
        return replace(row, question=" ".join(re.findall(r"\w+", row.question.casefold())), pair="")

    both, count = Dataset("premise", tuple(map(bare, (*tested, *training)))), len(tested)
    same, near = (np.isin(each[:count], each[count:]).sum() for each in (both.groups, both.units))
    return int(same), int(near - same)
