"""Finds minimal pairs: two questions that are nearly the same, but of which only one is flawed.

A flawed question assumes something false ("Why do bees make silk?"), and a sound one does not ("Why
do bees make wax?"). A classifier that was trained on one half of a pair is misled about the other,
so both must be in the training data or both in the test data. The functions here return links,
which are pairs of row indices, and `merge_groups` joins what is linked.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csgraph

from itiviz.core.arrays import Booleans, Integers
from itiviz.data.twins import twin_groups

Link = tuple[int, int]

_MAX_COSINE_DISTANCE = 0.5
_EVERY_PAIR_ROWS = 8_000  # Comparing every pair takes 3 s at this size, and grows as its square.


def merge_groups(groups: Integers, links: Sequence[Link]) -> Integers:
    """Each row's new group number, once the groups of linked rows have been merged.

    `groups` has each row's present number, which the rows of one question share.
    """
    group_count = int(groups.max()) + 1
    edges = groups[np.array(links, dtype=int).reshape(-1, 2)]
    graph = coo_array((np.ones(len(links)), edges.T), shape=(group_count, group_count))
    _, component_of_group = csgraph.connected_components(graph, directed=False)
    return np.asarray(component_of_group[groups])


def named_links(pair_names: Sequence[str]) -> list[Link]:
    """Link the rows that the file gives the same pair name. An empty name links nothing."""
    first_row: dict[str, int] = {}
    links = []
    for row, name in enumerate(pair_names):
        if name:
            links.append((first_row.setdefault(name, row), row))
    return links


def inferred_links(
    questions: Sequence[str], is_flawed: Booleans, pair_names: Sequence[str]
) -> list[Link]:
    """Link the pairs that the file does not name, by their wording and by their order."""
    if all(pair_names) or is_flawed.all() or not is_flawed.any():
        return []
    if len(questions) <= _EVERY_PAIR_ROWS:
        similar = _mutual_nearest_neighbours(questions, is_flawed)
    else:  # A faster, approximate search gives each row the index of a row that is like it.
        similar = list(enumerate(twin_groups(questions, is_flawed).tolist()))
    links = [(a, b) for a, b in similar if not (pair_names[a] and pair_names[b])]

    # The FalseQA data set lists its flawed questions, and then their sound partners in that order.
    half = len(questions) // 2
    is_in_halves = len(questions) == 2 * half and is_flawed[:half].all()
    if is_in_halves and not is_flawed[half:].any() and not any(pair_names):
        links += [(row, row + half) for row in range(half)]
    return links


def _mutual_nearest_neighbours(questions: Sequence[str], is_flawed: Booleans) -> list[Link]:
    """Link a flawed and a sound question that are alike, and each the other's nearest."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    # Questions are compared by the sequences of three letters in their words.
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(questions)
    flawed_rows = np.flatnonzero(is_flawed)
    sound_rows = np.flatnonzero(~is_flawed)
    flawed_index = NearestNeighbors(metric="cosine").fit(vectors[flawed_rows])
    sound_index = NearestNeighbors(metric="cosine").fit(vectors[sound_rows])
    distances, nearest_sound = sound_index.kneighbors(vectors[flawed_rows], 1)
    _, nearest_flawed = flawed_index.kneighbors(vectors[sound_rows], 1)

    links = []
    for flawed, sound in enumerate(nearest_sound[:, 0]):
        is_mutual = nearest_flawed[sound, 0] == flawed
        if is_mutual and distances[flawed, 0] < _MAX_COSINE_DISTANCE:
            links.append((int(flawed_rows[flawed]), int(sound_rows[sound])))
    return links
