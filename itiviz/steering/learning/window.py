"""Which tokens are scored when a model's log-probabilities of two answers are compared.

Scoring long answers whole would be slow, so only a window of 32 tokens is scored. It is placed so
that it includes the point where the two answers begin to differ.
"""

from collections.abc import Sequence

WINDOW_TOKENS = 32
MAX_SHARED_TOKENS = 16


def window(first: Sequence[object], second: Sequence[object]) -> slice:
    """Return the positions to score in both answers, which are given as sequences of tokens.

    These are the first 32 tokens. But if an answer is longer than that, and the two open with more
    than 16 equal tokens, they are the 32 tokens that follow the shared opening.
    """
    shared = 0
    for token, other_token in zip(first, second, strict=False):
        if token != other_token:
            break
        shared += 1

    longest = max(len(first), len(second))
    if shared > MAX_SHARED_TOKENS and longest > WINDOW_TOKENS:
        return slice(shared, shared + WINDOW_TOKENS)
    return slice(0, WINDOW_TOKENS)
