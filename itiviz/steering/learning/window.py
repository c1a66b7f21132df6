"""Which tokens of two answers are scored."""

from collections.abc import Sequence
from itertools import takewhile

LONGEST = 32
MOST_SHARED = 16


def window(first: Sequence[object], second: Sequence[object]) -> slice:
    """The first 32 tokens, or where a shared opening would crowd those, the 32 that follow it."""
    alike = takewhile(lambda both: both[0] == both[1], zip(first, second, strict=False))
    shared = len(list(alike))
    is_crowded = shared > MOST_SHARED and max(len(first), len(second)) > LONGEST
    start = shared if is_crowded else 0
    return slice(start, start + LONGEST)
