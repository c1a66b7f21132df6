"""What a field of the view can say about its URL parameter."""

import math
from typing import NamedTuple

from itiviz.core import limits


class Url(NamedTuple):
    """The name of a field's URL parameter, where that differs from the field's own name."""

    name: str


class Range(NamedTuple):
    """The lowest and highest values of a numeric field."""

    low: float
    high: float


ALPHA_RANGE = Range(-limits.ALPHA, limits.ALPHA)
K_RANGE = Range(1, math.inf)
SEED_RANGE = Range(0, limits.SEED)
