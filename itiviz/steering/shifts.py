"""`Steering`: a vector to add to each of some attention heads, and how strongly to add it.

This is the intervention of Inference-Time Intervention (Li et al. 2023). While the model writes,
the output of each chosen head is shifted. A positive strength α pushes toward true answers, and
a negative α toward false ones.

A steering comes from a study (the probes and directions fitted to one model on one data set), from
a steering file, or from the offsets that ship with itiviz. All three are this one type.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import ModelRef
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.setting import Selection, Setting


@dataclass(frozen=True, eq=False)
class FileOrigin:
    """What a steering file records about where it came from.

    Attributes:
        study_id: The study that the file was exported from. It need not be on this machine.
        data: The name of that study's data set, without its folder.
        seed: That study's seed.
        kl: The KL that the steering cost when the file was written, at the α of that time.
        signature: Activations by which the model is recognised (see `export/signature.py`).
        full_precision: Whether the signature was computed in float32.
    """

    study_id: str
    data: str
    seed: int
    kl: float
    signature: Floats
    full_precision: bool


@dataclass(frozen=True, eq=False, repr=False)
class Steering:
    """Get one from `itiviz.steer` or `itiviz.load_steering`.

    Attributes:
        model: The model that it was made for.
        setting: α, the steered heads, the direction's name, and how the heads were chosen.
        vectors: Each head's shift at α = 1 and α = −1. Only the steered heads' are applied.
        on_prompt: Whether every token is steered. Otherwise it starts at the last prompt token.
        study: The study that it was made from. None if it was read from a file.
        origin: What its file recorded. None if it was made from a study.
    """

    model: ModelRef
    setting: Setting
    vectors: Vectors
    on_prompt: bool = False
    study: Study | None = None
    origin: FileOrigin | None = None

    @property
    def alpha(self) -> float:
        """The strength, in standard deviations. For learned offsets, ±1 is what was trained."""
        return self.setting.alpha

    @cached_property
    def heads(self) -> tuple[Head, ...]:
        """The steered heads. Those that were chosen by rank come best first."""
        return tuple(Head.parse(name) for name in self.setting.heads)

    @property
    def k(self) -> int:
        """The number of heads. A point-wise steering moves as many coordinates as K heads have."""
        return self.setting.k

    @property
    def direction(self) -> str:
        """The direction's name, such as "mass-mean"."""
        return self.setting.direction

    @property
    def selection(self) -> Selection:
        """Whether it moves whole heads (picked or ranked), single coordinates, or every head."""
        return "heads" if self.setting.selection == "picked" else self.setting.selection

    @property
    def is_picked(self) -> bool:
        """Whether the user named the heads, in place of taking the top K."""
        return self.setting.selection == "picked"

    @property
    def is_pointwise(self) -> bool:
        return self.setting.selection == "points"

    @property
    def shape(self) -> tuple[int, ...]:
        """The model's (layers, heads, head_dim)."""
        return tuple(self.vectors.true.shape)

    def at(self, alpha: float) -> Self:
        """Return the same heads and direction at another strength."""
        limits.check_range("α", alpha, -limits.ALPHA, limits.ALPHA)
        return replace(self, setting=replace(self.setting, alpha=float(alpha)))

    def top(self, k: int) -> Self:
        """Return the steering with only the first K of its heads."""
        if k == self.k:
            return self
        if self.is_pointwise:
            raise ItivizError(f"This point-wise steering has K = {self.k}, which cannot change.")
        limits.check_range("The number of heads", k, 1, self.k)
        setting = replace(self.setting, k=k, heads=self.setting.heads[:k])
        if setting.selection == "all":
            setting = replace(setting, selection="heads")
        return replace(self, setting=setting)

    def shift(self, heads: Iterable[Head] | None = None) -> Floats:
        """Return what is added at this α, as (layer, head, head_dim) with zeros on other heads.

        Give `heads` to see what would be added to those, in place of the steered ones.
        """
        if heads is None:
            heads = self.heads
        return only_on(heads, self.vectors.shift(self.alpha))

    def intervention(self) -> Intervention:
        """Return the shift in the form that the model's hooks take."""
        return Intervention(self.shift(), self.on_prompt)

    def require_study(self) -> Study:
        """Return the study, for work that cannot be done without one."""
        if self.study is None:
            raise ItivizError(
                "This needs a steering from `itiviz.steer`; a steering file has no study."
            )
        return self.study

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Steering):
            return NotImplemented
        return (
            self.model == other.model
            and self.setting == other.setting
            and self.study is other.study
            and self.intervention().key == other.intervention().key
        )

    def __hash__(self) -> int:
        return hash((self.model, self.setting))

    def __repr__(self) -> str:
        return f"<Steering of {self.model.short_name}: {self.setting}>"


def only_on(heads: Iterable[Head], shift: Floats) -> Floats:
    """Copy a (layer, head, head_dim) array, with zeros in place of every other head."""
    index = tuple(zip(*heads, strict=True))  # Their layers, and their places in those layers.
    masked = np.zeros_like(shift)
    masked[index] = shift[index]
    return masked
