"""Groups twins, which are texts that differ in a word or two, in about linear time.

An example is "The mill is in Ashford" and "The mill is in Brin". Twins must be both in the training
data or both in the test data, or a classifier is tested on what it has nearly seen. In a set that
was made from a template, every text is a word or two from thousands of others, and joining them all
would leave nothing to split. So the steps are:

1. Propose candidate pairs: neighbours in the file, and texts with the same MinHash.
2. Keep the candidates that differ in few enough words.
3. Link each text to the twins with which it shares its rarest word, if that word is rare.
4. Link each text that is still alone to its single nearest twin.

No group grows beyond `LARGEST_GROUP`.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Floats, Integers

LARGEST_GROUP = 16
# A word is one Chinese or Japanese character, or a run of any other letters and digits.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"
_NO_WORDS = r"\A\W*\Z"  # A text without a word counts as one word.
_SORTS = 32  # How many times the texts are sorted, each time by a new hash, to find neighbours.
_HASHES_PER_SORT = 3  # The new hash, and the two before it to break ties.
_WINDOW = 2  # A text is compared with this many of those that follow it in a sort.
_NO_TWIN = np.iinfo(np.int64).max


class _Twins(NamedTuple):
    """Pairs of twins, as arrays with one value a pair. `first` and `second` are row indices.

    `changed_words` is how many words the longer text has that the other lacks.
    `rarest_frequency` is the number of texts that have the pair's rarest shared word.
    """

    first: Integers
    second: Integers
    changed_words: Integers
    rarest_frequency: Integers


def twin_groups(texts: Sequence[str], labels: Booleans) -> Integers:
    """For each text, the index of one text of its group. Equal texts are always in one group."""
    from sklearn.feature_extraction.text import CountVectorizer

    # The steps work on the distinct texts, which are the rows of `words`.
    row_by_text: dict[str, int] = {}
    row_of_text = np.array([row_by_text.setdefault(text, len(row_by_text)) for text in texts])
    _, first_text_of_row = np.unique(row_of_text, return_index=True)
    counter = CountVectorizer(token_pattern=f"{_WORD}|{_NO_WORDS}", binary=True, dtype=np.float32)
    words = csr_array(counter.fit_transform(row_by_text))  # (row, word)

    rare_word_links, nearest_links = _links(words, labels[first_text_of_row])
    group_of_row = _merge(len(row_by_text), rare_word_links, nearest_links)
    return np.asarray(first_text_of_row[group_of_row][row_of_text])


def _candidates(words: csr_array, frequency: Floats) -> Iterator[tuple[Integers, Integers]]:
    """Step 1. Yield batches of candidate pairs, each as two arrays of rows.

    A row's MinHash is the smallest random draw among its words. Rare words get smaller draws, so
    rows that share a rare word tend to have the same hash, and to be neighbours once sorted.
    `frequency` is the number of rows that have each word.
    """
    rows = np.arange(words.shape[0])
    yield rows[:-1], rows[1:]

    rng = np.random.default_rng(0)
    weights = np.log((len(rows) + 1) / frequency) ** 2  # Inverse document frequency, squared.
    latest_hashes: deque[Floats] = deque(maxlen=_HASHES_PER_SORT)
    for _ in range(_SORTS + _HASHES_PER_SORT - 1):
        draws = rng.exponential(size=len(weights)) / weights
        # The minimum over each row's words, which a CSR matrix stores as consecutive slices.
        hashes = np.minimum.reduceat(draws[words.indices], words.indptr[:-1])
        latest_hashes.append(hashes)
        if len(latest_hashes) < _HASHES_PER_SORT:
            continue
        order = np.lexsort(latest_hashes)  # By the newest hash, and ties by the older ones.
        for step in range(1, _WINDOW + 1):
            first, second = order[:-step], order[step:]
            has_same_hash = hashes[first] == hashes[second]
            yield first[has_same_hash], second[has_same_hash]


def _twins(words: csr_array) -> Iterator[_Twins]:
    """Step 2. Yield the twins of each batch of candidates that has any."""
    lengths = np.diff(words.indptr)  # The number of distinct words in each row.
    frequency = np.bincount(words.indices).astype(np.float32)
    rarity = csr_array((1 / frequency[words.indices], words.indices, words.indptr))
    for first, second in _candidates(words, frequency):
        shared_rarity = rarity[first].multiply(words[second])  # (pair, word)
        shared = np.diff(shared_rarity.indptr)  # The number of words that both texts have.
        # Each text has some words that the other lacks. These are the smaller and the larger count.
        fewer, more = np.sort([lengths[first] - shared, lengths[second] - shared], axis=0)
        # Each may have two such words. Where over three are shared, one text may have up to six,
        # since a name of several words can replace a single word.
        most_allowed = np.where(shared > 3, 6, 2)
        is_twin = (fewer <= 2) & (more <= most_allowed) & (shared > fewer)
        if is_twin.any():
            highest_rarity = shared_rarity[is_twin].max(axis=1).toarray().ravel()
            yield _Twins(
                first=np.minimum(first, second)[is_twin],
                second=np.maximum(first, second)[is_twin],
                changed_words=more[is_twin],
                rarest_frequency=np.round(1 / highest_rarity).astype(np.int64),
            )


def _distance(twins: _Twins, labels: Booleans) -> Integers:
    """A number that ranks twins, the nearest first.

    Fewer changed words count most, then opposite labels, then being neighbours in the file, and
    last a rarer shared word. Each factor below is large enough to outweigh all the later terms.
    """
    has_same_label = labels[twins.first] == labels[twins.second]
    is_apart = twins.second - twins.first > 1
    rank = 4 * twins.changed_words + 2 * has_same_label + is_apart
    return np.asarray(rank * (len(labels) + 1) + twins.rarest_frequency)


def _links(words: csr_array, labels: Booleans) -> tuple[Integers, Integers]:
    """The links of steps 3 and 4. Each is a (link, 2) array of rows, with the best link first.

    Several numbers are packed into one integer, as digits in base `count`, so that NumPy can sort
    them and take their minimum as one. `//` and `%` take the digits out again.
    """
    count = words.shape[0]
    packed_rare = np.empty(0, dtype=np.int64)  # (rarest_frequency, first, second)
    packed_nearest = np.full(count, _NO_TWIN)  # For each row, its (distance, twin).
    for twins in _twins(words):
        packed = (twins.rarest_frequency * count + twins.first) * count + twins.second
        packed_rare = np.union1d(packed_rare, packed[twins.rarest_frequency <= LARGEST_GROUP])
        distance = _distance(twins, labels)
        np.minimum.at(packed_nearest, twins.first, distance * count + twins.second)
        np.minimum.at(packed_nearest, twins.second, distance * count + twins.first)

    # A link by a rare word is kept only if neither of its rows has a link by a rarer one.
    frequency = packed_rare // count**2
    rare_links = np.stack([packed_rare // count % count, packed_rare % count], axis=1)
    lowest_frequency = np.full(count, count)
    np.minimum.at(lowest_frequency, rare_links, frequency[:, None])
    is_rarest = frequency == lowest_frequency[rare_links].max(axis=1)

    rows = np.argsort(packed_nearest, kind="stable")
    rows = rows[packed_nearest[rows] != _NO_TWIN]
    nearest_links = np.stack([rows, packed_nearest[rows] % count], axis=1)
    return rare_links[is_rarest], nearest_links


def _merge(count: int, rare_word_links: Integers, nearest_links: Integers) -> Integers:
    """Join linked rows, and return the lowest row of each row's group."""
    # A small set has smaller groups, so that at least MIN_QUESTIONS of them are left to split.
    largest = min(LARGEST_GROUP, count // limits.MIN_QUESTIONS)
    group_of = [[row] for row in range(count)]

    def join(first: int, second: int) -> None:
        source, target = group_of[first], group_of[second]
        if source is not target and len(source) + len(target) <= largest:
            target.extend(source)
            for row in source:
                group_of[row] = target

    for first, second in rare_word_links.tolist():
        join(first, second)
    for row, nearest in nearest_links.tolist():
        if len(group_of[row]) == 1:
            join(row, nearest)
    return np.array([min(group) for group in group_of])
