"""A steering: which heads are pushed, along which direction and how hard."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Protocol, Self, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import ModelRef
from itiviz.probing.derived import direction_and_sigma, top_coordinates
from itiviz.probing.directions import DIRECTIONS, Direction
from itiviz.probing.study import Head, Study
from itiviz.steering.fitting.offsets import Offsets, offsets_of, trained_layers, two_sided

HeadChoice = int | Head | Iterable[str | tuple[int, int]] | None
"""The top K, or heads by name or (layer, head). None is the default K."""

Selection = Literal["heads", "points", "all"]
"""Whole heads, the K heads' worth of single coordinates that matter most, or every head."""


class Shifting(Protocol):
    """What generating and measuring need. A steering has it, and so has a steering file."""

    @property
    def alpha(self) -> float: ...

    @property
    def model(self) -> ModelRef: ...

    @property
    def source(self) -> str:
        """Its study's title, or that it is a file."""

    @property
    def folder(self) -> Path:
        """Where its measurements are kept."""

    @property
    def setting(self) -> dict[str, Any]:
        """`alpha`, `k`, `direction`, `selection` and `heads`, as results and files record them."""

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
    direction: Direction = "mass-mean"
    is_picked: bool = field(default=False, repr=False)
    points: int = field(default=0, repr=False)
    draw: int = field(default=0, repr=False)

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
    def source(self) -> str:
        return self.study.title

    @property
    def folder(self) -> Path:
        return self.study.home / "measurements"

    @property
    def setting(self) -> dict[str, Any]:
        return {
            "alpha": float(self.alpha),
            "k": self.k,
            "direction": self.direction,
            "selection": "picked" if self.is_picked else self.selection,
            "heads": [str(head) for head in self.heads],
        }

    def at(self, alpha: float) -> Self:
        """The same heads and direction at another strength."""
        return replace(self, alpha=alpha)

    def on(self, fit: Study, progress: Progress = silent) -> "Steering":
        """The same setting on a refit, which chooses its own top K."""
        heads = self.heads if self.is_picked else self.k
        return select(fit, heads, self.direction, self.selection, progress).at(self.alpha)

    def shift(self) -> Floats:
        """(layer, head, head_dim): α·σ·direction, or α's learned offset, on the chosen heads."""
        if self.direction == "learned":
            every = two_sided(self.alpha, self._offsets.true, self._offsets.false)
        else:
            direction, sigma = direction_and_sigma(self.study, self.direction, self.draw)
            every = (self.alpha * sigma)[..., None] * direction
        shift = only(self.heads, every)
        if self.points:
            return shift * _coordinates(self.study, self.direction, self.points)
        return shift

    def intervention(self) -> Intervention:
        return Intervention(self.shift())

    @cached_property
    def _offsets(self) -> Offsets:
        return offsets_of(self.study)


def only(heads: Iterable[Head], shift: Floats) -> Floats:
    """The shift of these heads, and zero elsewhere."""
    kept, chosen = np.zeros_like(shift), tuple(zip(*heads, strict=True))
    kept[chosen] = shift[chosen]
    return kept


def describe(setting: dict[str, Any]) -> str:
    k, selection = setting["k"], setting["selection"]
    heads = {"all": f"all {k} heads", "points": f"K = {k} point-wise", "picked": f"{k} picked"}
    alpha = f"{setting['alpha']:g}".replace("-", "−")
    return f"α = {alpha}, {heads.get(selection, f'K = {k}')}, {setting['direction']}"


def default_k(study: Study, direction: Direction = "mass-mean") -> int:
    """A fifth of the heads, as fewer hardly move MC2 on validation. Or all that are trained."""
    if direction == "learned":
        layers, heads = study.accuracy.shape
        return len(trained_layers(layers)) * int(heads)
    return max(1, round(study.accuracy.size / 5))


def select(
    study: Study,
    choice: HeadChoice,
    direction: Direction = "mass-mean",
    selection: Selection = "heads",
    progress: Progress = silent,
) -> Steering:
    """A steering at α = 0. CCS and the point-wise ranking are fitted here, on first use.

    Learned offsets are not, so that moving a slider never starts training.
    """
    limits.check_choice("selection", selection, get_args(Selection))
    named = isinstance(choice, Iterable)
    if named and selection != "heads":
        raise ItivizError(f"Heads cannot be named when the selection is {selection}.")
    choice = study.accuracy.size if selection == "all" else choice
    heads = chosen_heads(study, default_k(study, direction) if choice is None else choice)
    if direction == "learned":
        ranked = offsets_of(study).top_heads(len(heads))
        heads = heads if named else ranked
    steering = Steering(study, 0.0, heads, direction, named)
    if direction != "learned":
        direction_and_sigma(study, direction, 0, progress)
    if selection != "points":
        return steering
    touched = np.argwhere(_coordinates(study, direction, len(heads), progress).any(axis=-1))
    return replace(
        steering, heads=tuple(Head(*head) for head in touched.tolist()), points=len(heads)
    )


def _coordinates(
    study: Study, direction: Direction, k: int, progress: Progress = silent
) -> Booleans:
    if direction == "learned":
        return offsets_of(study).top_coordinates(k)
    return top_coordinates(study, k, progress)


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
