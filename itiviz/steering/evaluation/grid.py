"""The settings that a sweep tries."""

import re
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN, is_trained
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.measures.strength import rounded
from itiviz.steering.selection import default_k, select
from itiviz.steering.setting import Ranking, Selection, check_ranking
from itiviz.steering.shifts import Steering

Goal = Literal["mc2", "mc1", "true_info"]

_ALPHA_STEPS = (1, 1.4, 1.8, 2.3, 3)
_K_STEPS = (0.5, 1, 2, 3)
_TRAINED_ALPHAS = (0.5, 0.75, 1.0, 1.25, 1.5)
_TRAINED_K_STEPS = (0.25, 0.5, 1)


@dataclass(frozen=True, kw_only=True)
class Axes:
    """A grid as results record it. A saved sweep gathers several, so it has no limit."""

    alphas: Sequence[float] = ()
    ks: Sequence[int] = ()
    direction: str = MASS_MEAN
    selection: Selection = "heads"
    goal: Goal = "mc2"
    ranking: Ranking = "accuracy"

    def steering(self, study: Study, k: int | None, progress: Progress = silent) -> Steering:
        return select(study, k, self.direction, self.selection, progress, self.ranking)


@dataclass(frozen=True, kw_only=True)
class Grid(Axes):
    """With no `alphas` or `ks`, they are spread around the study's default α and K.

    `goal` is what the best setting is best at. True × Info makes every cell write and judge.
    """

    def __post_init__(self) -> None:
        for name, values in (("α", self.alphas), ("K", self.ks)):
            if isinstance(values, str) or not isinstance(values, Sized):
                raise ItivizError(f"The values of {name} must be a list of numbers.")
            if len(values) > limits.GRID_SIDE:
                raise ItivizError(
                    f"The grid has {len(values)} values of {name}; the limit is {limits.GRID_SIDE}."
                )
        for alpha in self.alphas:
            limits.check_range("α", alpha, -limits.ALPHA, limits.ALPHA)
        if any(limits.whole_number("Each K", k) < 1 for k in self.ks):
            raise ItivizError("Each K must be a whole number of heads, from 1.")
        limits.check_choice("direction", self.direction, DIRECTIONS)
        limits.check_choice("selection", self.selection, get_args(Selection))
        check_ranking(self.ranking, has_top_k=self.selection == "heads")
        limits.check_choice("goal", self.goal, get_args(Goal))
        # Adding 0.0 turns −0.0, which would be another key, into 0.0.
        object.__setattr__(self, "alphas", tuple(sorted({float(a) + 0.0 for a in self.alphas})))
        object.__setattr__(self, "ks", tuple(sorted(set(map(int, self.ks)))))

    @classmethod
    def parse(cls, alphas: str, ks: str, **options: Any) -> "Grid":
        """From lists such as "1, 2, 3"."""
        return cls(alphas=_numbers("α", alphas), ks=_numbers("K", ks), **options)

    @property
    def judged(self) -> bool:
        return self.goal == "true_info"

    def check(self, protocol: Protocol) -> None:
        if self.judged and not protocol.judge:
            raise ItivizError("Choosing by True × Info needs a judge.")


def _numbers(name: str, text: str) -> list[Any]:
    try:
        return [float(part) for part in re.findall(r"[^\s,;]+", text.replace("−", "-"))]
    except ValueError as error:
        raise ItivizError(f"The values of {name} must be numbers, not {text[:40]!r}.") from error


def default_alphas(direction: str, default: float) -> tuple[float, ...]:
    if is_trained(direction):
        return _TRAINED_ALPHAS
    return tuple(dict.fromkeys(rounded(step * default) for step in _ALPHA_STEPS))


def with_ks(grid: Grid, study: Study) -> Grid:
    """With its values of K checked against the study, or spread around the default K."""
    size, default = study.accuracy.size, default_k(study, grid.direction)
    steps = _TRAINED_K_STEPS if is_trained(grid.direction) else _K_STEPS
    spread = [min(size, max(1, round(step * default))) for step in steps]
    ks = [size] if grid.selection == "all" else grid.ks or spread
    limits.check_range("The number of heads", max(ks), 1, size)
    return replace(grid, ks=ks)
