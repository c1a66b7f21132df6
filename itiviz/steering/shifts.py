"""A steering: which heads are pushed, along which direction and how hard."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Protocol, Self, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import ModelRef
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions import pointwise
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN, DirectionName, is_trained
from itiviz.steering.directions.vectors import Vectors, random_draw
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.steering.learning.offsets import trained_layers
from itiviz.steering.setting import Ranking, Selection, Setting, check_ranking

HeadChoice = int | Head | Iterable[str | tuple[int, int]] | None
"""The top K, or heads by name or (layer, head). None is the default K."""


class Shifting(Protocol):
    """What generating and measuring need. A steering has it, and so has a steering file."""

    @property
    def alpha(self) -> float: ...

    @property
    def model(self) -> ModelRef: ...

    @property
    def study(self) -> Study | None: ...

    @property
    def setting(self) -> Setting: ...

    def at(self, alpha: float) -> Self: ...

    def intervention(self) -> Intervention: ...


@dataclass(frozen=True)
class Steering:
    """Positive α pushes toward true and negative α toward false.

    α counts σ, except for the learned direction, where ±1 are the strengths that were trained.
    `is_picked` marks heads that were named rather than ranked. With `points`, only that many
    heads' worth of coordinates move, and `heads` are those that hold any of them. `draw` numbers
    the random controls.
    """

    study: Study
    alpha: float
    heads: tuple[Head, ...]
    direction: DirectionName = MASS_MEAN
    is_picked: bool = field(default=False, repr=False)
    points: int = field(default=0, repr=False)
    draw: int = field(default=0, repr=False)
    ranking: Ranking = field(default="accuracy", repr=False)

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha, -limits.ALPHA, limits.ALPHA)
        limits.check_choice("direction", self.direction, DIRECTIONS)

    @property
    def k(self) -> int:
        return self.points or len(self.heads)

    @property
    def selection(self) -> Selection:
        if self.points:
            return "points"
        return "all" if self.k == self.study.accuracy.size and not self.is_picked else "heads"

    @property
    def model(self) -> ModelRef:
        return self.study.model

    @property
    def setting(self) -> Setting:
        how, heads = self.selection, tuple(map(str, self.heads))
        return Setting(
            float(self.alpha),
            self.k,
            self.direction,
            "picked" if self.is_picked else how,
            heads,
            self.ranking,
        )

    def at(self, alpha: float) -> Self:
        """The same heads and direction at another strength."""
        return replace(self, alpha=alpha)

    def on(self, fit: Study, progress: Progress = silent) -> "Steering":
        """The same setting on a refit, which chooses its own top K."""
        heads = self.heads if self.is_picked else self.k
        chosen = select(fit, heads, self.direction, self.selection, progress, self.ranking)
        return chosen.at(self.alpha)

    def shift(self) -> Floats:
        """(layer, head, head_dim): the direction's shift at α, on the chosen heads."""
        shift = only(self.heads, self._vectors.shift(self.alpha))
        return shift * self._coordinates(self.points, silent) if self.points else shift

    def intervention(self) -> Intervention:
        return Intervention(self.shift(), DIRECTIONS[self.direction].on_prompt)

    @cached_property
    def _vectors(self) -> Vectors:
        if self.draw:
            return random_draw(self.study, self.draw)
        return DIRECTIONS[self.direction].vectors(self.study, silent)

    def _coordinates(self, k: int, progress: Progress) -> Booleans:
        """A trained direction ranks them by its own size."""
        if is_trained(self.direction):
            return pointwise.largest(np.hypot(self._vectors.true, self._vectors.false), k)
        return pointwise.largest(pointwise.importance(self.study, progress), k)


def only(heads: Iterable[Head], shift: Floats) -> Floats:
    """The shift of these heads, and zero elsewhere."""
    kept, chosen = np.zeros_like(shift), tuple(zip(*heads, strict=True))
    kept[chosen] = shift[chosen]
    return kept


def default_k(study: Study, direction: DirectionName = MASS_MEAN) -> int:
    """A fifth of the heads, as fewer hardly move MC2 on validation. Or all that are trained."""
    if is_trained(direction):
        layers, heads = study.accuracy.shape
        return len(trained_layers(layers)) * int(heads)
    return max(1, round(study.accuracy.size / 5))


def select(
    study: Study,
    choice: HeadChoice,
    direction: DirectionName = MASS_MEAN,
    selection: Selection = "heads",
    progress: Progress = silent,
    ranking: Ranking = "accuracy",
) -> Steering:
    """A steering at α = 0. Whatever it needs is fitted here, but a slider never starts training."""
    limits.check_choice("selection", selection, get_args(Selection))
    named = isinstance(choice, Iterable)
    if named and selection != "heads":
        raise ItivizError(f"Heads cannot be named when the selection is {selection}.")
    check_ranking(ranking, has_top_k=selection == "heads" and not named)
    choice = study.accuracy.size if selection == "all" else choice
    default = default_k(study, direction)
    heads = chosen_heads(study, default if choice is None else choice)
    vectors = DIRECTIONS[direction].vectors(study, progress)
    ranking = ranking if len(heads) < study.accuracy.size else "accuracy"  # All are all.
    if ranking == "effect":
        vectors = replace(
            vectors, ranking=load_or_estimate_effects(study, progress).ranking(direction, vectors)
        )
    ranked = heads if named else vectors.top_heads(len(heads))
    steering = Steering(study, 0.0, ranked, direction, named, ranking=ranking)
    if selection != "points":
        return steering
    touched = np.argwhere(steering._coordinates(len(heads), progress).any(axis=-1))
    return replace(
        steering, heads=tuple(Head(*head) for head in touched.tolist()), points=len(heads)
    )


def chosen_heads(study: Study, choice: HeadChoice) -> tuple[Head, ...]:
    """Named heads, checked against the study, or the K most accurate."""
    if isinstance(choice, tuple) and len(choice) == 2 and isinstance(choice[0], Integral):
        return (study.checked(Head(*choice)),)
    if not isinstance(choice, Iterable):
        return study.top_heads(default_k(study) if choice is None else choice)
    named = choice.replace(",", " ").split() if isinstance(choice, str) else choice
    if distinct := tuple(dict.fromkeys(map(study.checked, named))):
        return distinct
    raise ItivizError("Choose at least one head.")
