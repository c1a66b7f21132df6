"""Choosing the values of α and K that a scan tries, which are also the stops of the sliders.

A *steering* pushes K attention heads with a strength α, toward true answers if α is positive and
toward false ones if it is negative. A scan goes from the hardest push toward false, through the
plain model, to the hardest push toward true.
"""

import math
from collections.abc import Sequence

from itiviz.core import limits
from itiviz.steering.measures.strength import AlphaRange
from itiviz.steering.shifts import Steering

_STEPS_A_SIDE = 8
# The first heads are the best ones, so the small values of K lie closer together.
_SHARES_OF_HEADS = (1 / 50, 1 / 20, 1 / 10, 1 / 5, 1 / 3, 1 / 2, 3 / 4, 1)


def strengths(alpha_range: AlphaRange) -> tuple[float, ...]:
    """Return evenly spaced values of α from 0 to the range's limit, and its default.

    The step is the default, halved or doubled as often as needed, so the values stay short.
    """
    smallest_step = alpha_range.limit / _STEPS_A_SIDE
    doublings = math.ceil(math.log2(smallest_step / alpha_range.default))
    step = alpha_range.default * 2.0**doublings
    steps = math.ceil(round(alpha_range.limit / step, 6))
    values = {step * index for index in range(steps + 1)} | {alpha_range.default}
    return tuple(sorted({round(min(value, float(limits.ALPHA)), 6) for value in values}))


def head_counts(default: int, largest: int) -> tuple[int, ...]:
    """Return values of K up to the largest, with the default among them."""
    counts = {max(1, round(share * largest)) for share in _SHARES_OF_HEADS}
    return tuple(sorted(counts | {default}))


def with_both_signs(sizes: Sequence[float]) -> tuple[float, ...]:
    """Turn (0, 1, 2) into (−2, −1, 0, 1, 2)."""
    negative = [-size for size in reversed(sizes) if size]
    return (*negative, *sizes)


def across_alpha(steering: Steering, sizes: Sequence[float]) -> list[Steering]:
    """Return the steering at each of these strengths, with both signs."""
    return [steering.at(alpha) for alpha in with_both_signs(sizes)]


def across_k(by_head_count: Sequence[Steering], alpha: float) -> list[Steering]:
    """Return each steering at −α from most heads to fewest, the plain model, and each at +α."""
    toward_false = [steering.at(-abs(alpha)) for steering in reversed(by_head_count)]
    toward_true = [steering.at(abs(alpha)) for steering in by_head_count]
    return [*toward_false, by_head_count[0].at(0), *toward_true]
