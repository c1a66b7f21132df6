"""A steering: which heads are pushed, along which direction and how hard."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.probing.directions import DIRECTIONS, Direction
from itiviz.probing.study import Head, Study

HeadChoice = int | Iterable[str | tuple[int, int]] | None
"""The top K, or heads by name or (layer, head). None is the default K."""


@dataclass(frozen=True)
class Steering:
    """Positive α pushes toward true and negative α toward false, in units of σ."""

    study: Study
    alpha: float
    heads: tuple[Head, ...]
    direction: Direction = "mass-mean"

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha, -limits.ALPHA, limits.ALPHA)
        if self.direction not in DIRECTIONS:
            raise ItivizError(
                f"The direction must be one of {', '.join(DIRECTIONS)}, not {self.direction!r}."
            )

    def at(self, alpha: float) -> "Steering":
        """The same heads and direction at another strength."""
        return replace(self, alpha=alpha)

    def shift(self) -> Floats:
        """α·σ·direction on the chosen heads and zero elsewhere, as (layer, head, head_dim)."""
        direction = self.study.array(f"direction.{self.direction}")
        sigma = self.study.array(f"sigma.{self.direction}")
        shift = np.zeros_like(direction)
        for head in self.heads:
            shift[head] = self.alpha * sigma[head] * direction[head]
        return shift


def default_k(study: Study) -> int:
    """A fifth of the heads. On the starter set, fewer hardly move MC2 on validation."""
    return max(1, round(study.accuracy.size / 5))


def chosen_heads(study: Study, choice: HeadChoice) -> tuple[Head, ...]:
    if choice is None or isinstance(choice, int | Integral):
        return study.top_heads(default_k(study) if choice is None else int(choice))
    named = choice.replace(",", " ").split() if isinstance(choice, str) else choice
    if distinct := tuple(dict.fromkeys(map(study.checked, named))):
        return distinct
    raise ItivizError("Choose at least one head.")
