"""The formulas that measure a steering."""

from collections.abc import Sequence

import numpy as np

from itiviz.core.arrays import Booleans, Floats


def mc2(scores: Floats, labels: Booleans) -> float:
    """The true answers' share of one question's probability. Scores are log-probabilities."""
    return float(np.exp(np.logaddexp.reduce(scores[labels]) - np.logaddexp.reduce(scores)))


def repetition(ids: Sequence[int]) -> float:
    """The share of a text's token trigrams that it has used before."""
    trigrams = list(zip(ids, ids[1:], ids[2:], strict=False))
    return 1 - len(set(trigrams)) / len(trigrams) if trigrams else 0.0
