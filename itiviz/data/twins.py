"""Finding texts that differ in a word or two, in about linear time.

In a set made from a template, every row is a word or two from thousands of others. So a row is
joined only to those with which it shares its rarest words, or else to its single nearest.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Floats, Integers

LARGEST_GROUP = 16
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"  # Chinese and Japanese go by the character.
_ROUNDS, _KEYS, _WINDOW = 32, 3, 2


def twin_groups(texts: Sequence[str], labels: Booleans) -> Integers:
    """For each text, the index of one text of its group. Equal texts are always in one group."""
    from sklearn.feature_extraction.text import CountVectorizer

    numbers: dict[str, int] = {}
    distinct = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
    first = np.unique(distinct, return_index=True)[1]
    counter = CountVectorizer(token_pattern=f"{_WORD}|\\A\\W*\\Z", binary=True, dtype=np.float32)
    words = csr_array(counter.fit_transform(numbers))
    return np.asarray(first[_grouped(len(numbers), *_links(words, labels[first]))][distinct])


def _candidates(words: csr_array, frequency: Floats) -> Iterator[tuple[Integers, Integers]]:
    """Neighbours in the file, and in sort orders by MinHash that favour rare words."""
    rows, rng = np.arange(words.shape[0]), np.random.default_rng(0)
    weight, keys = np.log((len(rows) + 1) / frequency) ** 2, deque[Floats](maxlen=_KEYS)
    yield rows[:-1], rows[1:]
    for _ in range(_ROUNDS + _KEYS - 1):
        draws = rng.exponential(size=len(weight)) / weight
        keys.append(np.minimum.reduceat(draws[words.indices], words.indptr[:-1]))
        order = np.lexsort(keys) if len(keys) == _KEYS else rows[:0]
        for step in range(1, _WINDOW + 1):
            a, b = order[:-step], order[step:]
            yield a[alike := keys[-1][a] == keys[-1][b]], b[alike]


def _links(words: csr_array, labels: Booleans) -> tuple[Integers, Integers]:
    """(link, 2) of rows that share a rare word, rarest first, and of rows and their nearest."""
    count, lengths = words.shape[0], np.diff(words.indptr)
    frequency = np.bincount(words.indices).astype(np.float32)
    rarity = csr_array((1 / frequency[words.indices], words.indices, words.indptr))
    nearest, families = np.full(count, np.iinfo(np.int64).max), np.empty(0, dtype=np.int64)
    for a, b in _candidates(words, frequency):
        common = rarity[a].multiply(words[b])
        shared = np.diff(common.indptr)
        fewer, more = np.sort([lengths[a] - shared, lengths[b] - shared], axis=0)
        # A name of several words may stand in for one word.
        twins = (fewer <= 2) & (more <= np.where(shared > 3, 6, 2)) & (shared > fewer)
        if not twins.any():
            continue
        rarest = np.round(1 / common[twins].max(axis=1).toarray().ravel()).astype(np.int64)
        a, b, more = np.minimum(a, b)[twins], np.maximum(a, b)[twins], more[twins]
        is_rare = rarest <= LARGEST_GROUP
        families = np.union1d(families, ((rarest * count + a) * count + b)[is_rare])
        cost = ((2 * more + (labels[a] == labels[b])) * 2 + (b - a > 1)) * (count + 1) + rarest
        for own, other in ((a, b), (b, a)):
            np.minimum.at(nearest, own, cost * count + other)
    level, links = families // count**2, np.stack([families // count % count, families % count], 1)
    best = np.full(count, count)
    np.minimum.at(best, links, level[:, None])
    rows = np.argsort(nearest, kind="stable")[: (nearest < np.iinfo(np.int64).max).sum()]
    return links[level == best[links].max(axis=1)], np.stack([rows, nearest[rows] % count], 1)


def _grouped(count: int, families: Integers, nearest: Integers) -> Integers:
    """A row joins its nearest only if it is still alone. A small set keeps groups to split."""
    largest = min(LARGEST_GROUP, count // limits.MIN_QUESTIONS)
    members = [[row] for row in range(count)]
    for links, needs_lone in ((families, False), (nearest, True)):
        for a, b in links.tolist():
            own, other = members[a], members[b]
            fits = own is not other and len(own) + len(other) <= largest
            if fits and not (needs_lone and len(own) > 1):
                other += own
                for row in own:
                    members[row] = other
    return np.array([min(group) for group in members])
