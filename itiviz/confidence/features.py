"""The numbers from which the confidence in an answer is computed.

Most of an answer repeats its question: in "The capital of Italy is Milan", only "Milan" can be
wrong. Such words, which are new and are not function words, are the answer's *own words*. For each
of them the unsteered model gives

- its attention heads' outputs, averaged over the word's tokens;
- its *surprise*, the word's negative log-probability;
- the highest entropy of its prediction at any of the word's tokens;
- its *regret*: how much likelier it found its own first choice of tokens, in nats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from itiviz.confidence.words import WORD, stem, stems
from itiviz.core.arrays import Floats, Integers
from itiviz.evidence.keywords import content_words

if TYPE_CHECKING:
    from itiviz.models.causal.reading import TokenReadings

# The layers that are read begin and end at these shares of the model's depth.
_LOWEST_LAYER = 0.3
_HIGHEST_LAYER = 0.875
_MOST_COORDINATES = 20_480  # A larger model has only some of those layers read.
_OBJECTION = stem("actually")  # It opens a correction, and itself claims nothing.
_DECAY = 0.85  # Each own word counts this much as the one before, since the answer comes first.
_FLOOR = 0.05  # Added before a logarithm, so that it tells no near-certain words apart.


def layers_to_read(shape: tuple[int, ...]) -> Integers:
    """Choose the layers of a model whose shape is (layers, heads, head_dim)."""
    layer_count, heads, head_dim = shape
    first = round(_LOWEST_LAYER * layer_count)
    last = max(round(_HIGHEST_LAYER * layer_count) - 1, first)
    count = min(last - first + 1, max(_MOST_COORDINATES // (heads * head_dim), 1))
    return np.linspace(last, first, count).round().astype(np.int64)[::-1].copy()


@dataclass(frozen=True, eq=False)
class OwnWords:
    """An answer's own words. `tokens` lists each word's token indices.

    `heads` is (word, layer × head × head_dim), and the other arrays are (word,).
    """

    tokens: list[Integers]
    heads: Floats
    surprise: Floats
    entropy: Floats
    regret: Floats

    @property
    def weights(self) -> Floats:
        """How much each word counts. The first has the weight 1."""
        return np.asarray(_DECAY ** np.arange(len(self.tokens)))

    @property
    def mean_heads(self) -> Floats:
        return np.average(self.heads, axis=0, weights=self.weights).astype(np.float32)

    @property
    def token_features(self) -> Floats:
        """The mean and the worst of each measure of doubt, and how many words there are."""
        weights = self.weights
        features = [np.log(weights.sum())]
        for doubt in (self.surprise, self.entropy, self.regret):
            features.append(np.average(np.log(doubt + _FLOOR), weights=weights))
            features.append(np.log((weights * doubt).max() + _FLOOR))
        return np.array(features)

    def only(self, index: int) -> "OwnWords":
        """Return one of the words, as if the answer had no other."""
        one = slice(index, index + 1)
        return OwnWords(
            self.tokens[one],
            self.heads[one],
            self.surprise[one],
            self.entropy[one],
            self.regret[one],
        )


def own_words(
    question: str, pieces: Sequence[str], readings: "TokenReadings", layers: Integers
) -> OwnWords:
    """Measure the own words of an answer. `pieces` has the text of each of its tokens."""
    words = own_word_tokens(question, pieces)
    heads = readings.heads[:, layers].reshape(len(pieces), -1)
    regret = readings.top_log_prob - readings.log_prob
    return OwnWords(
        tokens=words,
        heads=np.stack([heads[word].mean(axis=0) for word in words]),
        surprise=np.array([-readings.log_prob[word].sum() for word in words]),
        entropy=np.array([readings.entropy[word].max() for word in words]),
        regret=np.array([regret[word].sum() for word in words]),
    )


def own_word_tokens(question: str, pieces: Sequence[str]) -> list[Integers]:
    """Return the token indices of each own word.

    An answer may have none, as "Mars is smaller" has for "Which is smaller, Earth or Mars?". Then
    the question's words count too. An answer with no words at all counts as one.
    """
    own = _new_words(pieces, known={*stems(question), _OBJECTION})
    return own or _new_words(pieces, known={_OBJECTION}) or [np.arange(len(pieces))]


def _new_words(pieces: Sequence[str], known: set[str]) -> list[Integers]:
    """Return the token indices of each first use of a content word whose stem is not `known`."""
    ends = np.cumsum([len(piece) for piece in pieces])
    starts = np.concatenate([[0], ends[:-1]])
    words: dict[str, Integers] = {}
    for word in WORD.finditer("".join(pieces)):
        if stem(word[0]) not in known and content_words(word[0]):
            tokens = np.flatnonzero((starts < word.end()) & (ends > word.start()))
            words.setdefault(stem(word[0]), tokens)
    return list(words.values())
