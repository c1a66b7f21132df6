"""`Grid`: the strengths α and the numbers of heads K that a sweep tries, in every pairing.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. The
vectors come from a *study*, which fitted them to one model on one data set. A *sweep* scores a
steering for each pair of α and K on validation questions, as a grid search does.
"""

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
from itiviz.steering.setting import Ranking, Selection, check_ranking, is_custom
from itiviz.steering.shifts import Steering

Goal = Literal["mc2", "mc1", "true_info"]

# A default grid has these multiples of the default α and K.
_ALPHA_MULTIPLES = (1, 1.4, 1.8, 2.3, 3)
_K_MULTIPLES = (0.5, 1, 2, 3)
# Vectors that are learned by training have another grid. They were trained at α = 1, and their
# default K is already every head that has one.
_TRAINED_ALPHAS = (0.5, 0.75, 1.0, 1.25, 1.5)
_TRAINED_K_MULTIPLES = (0.25, 0.5, 1)
_COMMA_BETWEEN_DIGITS = re.compile(r"(?<=\d),(?=\d)")


@dataclass(frozen=True, kw_only=True)
class Axes:
    """The fields of a `Grid` without its checks, as results record them.

    A saved sweep gathers several grids, so it may be larger than a `Grid` is allowed to be.
    """

    alphas: Sequence[float] = ()
    ks: Sequence[int] = ()
    direction: str = MASS_MEAN
    selection: Selection = "heads"
    goal: Goal = "mc2"
    ranking: Ranking = "accuracy"

    def steering(self, study: Study, k: int | None, progress: Progress = silent) -> Steering:
        """Return the study's steering for one K of this grid, at α = 0."""
        return select(study, k, self.direction, self.selection, progress, self.ranking)


@dataclass(frozen=True, kw_only=True)
class Grid(Axes):
    """The settings that `sweep` and `find_best` try.

    Args:
        alphas: The strengths. By default five, around the default α.
        ks: The numbers of heads. By default up to four, around the default K.
        direction: The method that finds the vectors. The default, "mass-mean", takes the mean
            activation on true answers less that on false ones.
        selection: "heads" steers the top K heads, "points" as many single coordinates as K heads
            have, and "all" every head.
        goal: The metric that the best setting maximises. "mc2" is the true answers' share of the
            probability, and "mc1" how often the best answer beats every false one. "true_info" is
            the share of written answers that are true times the share that are informative. It
            needs a judge, which is a model that grades them, and has every setting write answers.
        ranking: "accuracy" orders heads by how well a probe reads truth from them, and "effect"
            by how much steering each one makes the model prefer true answers.

    Example:
        >>> itiviz.sweep(study, itiviz.Grid(alphas=[1, 2, 3], ks=[16, 48]))
    """

    def __post_init__(self) -> None:
        _check_side("α", self.alphas)
        _check_side("K", self.ks)
        for alpha in self.alphas:
            limits.check_range("α", alpha, -limits.ALPHA, limits.ALPHA)
        if any(limits.whole_number("Each K", k) < 1 for k in self.ks):
            raise ItivizError("Each K must be a whole number of heads, from 1.")
        if not is_custom(self.direction):
            limits.check_choice("direction", self.direction, DIRECTIONS)
        limits.check_choice("selection", self.selection, get_args(Selection))
        check_ranking(self.ranking, has_top_k=self.selection == "heads")
        limits.check_choice("goal", self.goal, get_args(Goal))
        # Adding 0.0 turns −0.0, which would be another cache key, into 0.0.
        alphas = {float(alpha) + 0.0 for alpha in self.alphas}
        ks = {int(k) for k in self.ks}
        object.__setattr__(self, "alphas", tuple(sorted(alphas)))
        object.__setattr__(self, "ks", tuple(sorted(ks)))

    @classmethod
    def parse(cls, alphas: str, ks: str, **options: Any) -> "Grid":
        """Make a grid from typed lists such as "1, 2, 3", or "0,5; 1,5" with decimal commas."""
        alpha_values = _parse_numbers("α", _without_decimal_commas(alphas))
        return cls(alphas=alpha_values, ks=_parse_numbers("K", ks), **options)

    @property
    def judged(self) -> bool:
        """Whether the goal needs written answers and a judge."""
        return self.goal == "true_info"

    def check(self, protocol: Protocol) -> None:
        """Refuse a goal that needs a judge, if the evaluation's options name none."""
        if self.judged and not protocol.judge:
            raise ItivizError("Choosing by True × Info needs a judge.")


def _check_side(name: str, values: object) -> None:
    """Refuse the values of one axis, α or K, if they are not a list or are too many."""
    if isinstance(values, str) or not isinstance(values, Sized):
        raise ItivizError(f"The values of {name} must be a list of numbers.")
    if len(values) > limits.GRID_SIDE:
        raise ItivizError(
            f"The grid has {len(values)} values of {name}; the limit is {limits.GRID_SIDE}."
        )


def _without_decimal_commas(text: str) -> str:
    """Turn "0,5; 1,5" into "0.5; 1.5", and leave a list such as "1,2,3" as it is.

    A comma between two digits is a decimal mark if semicolons separate the values. If spaces do, as
    in "0,5 1,5", it could be either, so the text is refused.
    """
    if "." in text or not _COMMA_BETWEEN_DIGITS.search(text):
        return text
    if ";" in text:
        return _COMMA_BETWEEN_DIGITS.sub(".", text)
    if len(text.split()) > 1:
        raise ItivizError(
            f"The values of α, {text[:40]!r}, can be read in two ways. "
            "Write them like 0.5, 1.5 or like 0,5; 1,5."
        )
    return text


def _parse_numbers(name: str, text: str) -> list[Any]:
    """Read numbers that are separated by spaces, commas or semicolons, as in "1, 2.5; −3"."""
    try:
        return [float(part) for part in re.findall(r"[^\s,;]+", text.replace("−", "-"))]
    except ValueError as error:
        raise ItivizError(f"The values of {name} must be numbers, not {text[:40]!r}.") from error


def default_alphas(direction: str, default: float) -> tuple[float, ...]:
    """Return the strengths to try, given the direction's default α."""
    if is_trained(direction):
        return _TRAINED_ALPHAS
    alphas = [rounded(multiple * default) for multiple in _ALPHA_MULTIPLES]
    return tuple(dict.fromkeys(alphas))


def with_ks(grid: Grid, study: Study) -> Grid:
    """Check the grid's values of K against the study's model, or fill in the default ones."""
    limits.check_choice("direction", grid.direction, DIRECTIONS)
    head_count = study.accuracy.size  # `accuracy` is a (layer, head) array.
    if grid.selection == "all":
        return replace(grid, ks=[head_count])
    if grid.ks:
        limits.check_range("The number of heads", max(grid.ks), 1, head_count)
        return grid
    default = default_k(study, grid.direction)
    multiples = _TRAINED_K_MULTIPLES if is_trained(grid.direction) else _K_MULTIPLES
    ks = [min(head_count, max(1, round(multiple * default))) for multiple in multiples]
    return replace(grid, ks=ks)


def for_steering(grid: Grid, steering: Steering) -> Grid:
    """Return the grid with an existing steering's K, direction, selection and ranking.

    Only α can then vary, so a grid that asks for other values of those four is refused. An option
    that is at its default counts as not given.
    """
    fixed: dict[str, Any] = {
        "ks": (steering.k,),
        "direction": steering.direction,
        "selection": steering.selection,
        "ranking": steering.setting.ranking,
    }
    for name, value in fixed.items():
        if getattr(grid, name) not in (value, getattr(Grid(), name)):
            raise ItivizError("A steering has its own heads and direction. Only α can be swept.")
    return replace(grid, **fixed)
