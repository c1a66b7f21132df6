"""`Steering`: a vector to add to each of some attention heads, and how strongly to add it.

This is the intervention of Inference-Time Intervention (Li et al. 2023). While the model writes, a
vector, the *shift*, is added to the output of each chosen head. A positive strength α pushes toward
true answers, and a negative α toward false ones.

A steering has one of four sources, which all give this one type:

- A *study*, which is the linear probes and vectors fitted to one model on one data set.
- A steering file, to which a study's steering was exported.
- The *learned offsets* (vectors trained by optimisation) that ship with itiviz.
- The user's own array of shifts.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from itiviz.confidence.gate import LOWEST_ALPHA, PremiseGate
from itiviz.confidence.probe import ConfidenceProbe
from itiviz.confidence.studies import confidence_probe, is_quiz_study
from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.data.poles import TRUTH, Poles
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
        kl: The KL divergence between the plain and the steered model on ordinary text, at the α
            with which the file was written.
        signature: The heads' outputs on a few fixed tokens, by which the model is recognised.
        full_precision: Whether the signature was computed in float32.
        poles: What a positive and a negative α steer toward.
    """

    study_id: str
    data: str
    seed: int
    kl: float
    signature: Floats
    full_precision: bool
    poles: Poles = TRUTH


@dataclass(frozen=True, eq=False, repr=False)
class Steering:
    """The vectors to add to some of a model's attention heads, at a strength α.

    Get one from `itiviz.steer`, `itiviz.load_steering` or `itiviz.custom_steering`.

    Attributes:
        model: The model that it was made for.
        setting: α, the steered heads, and how the vectors were found and the heads chosen.
        vectors: Each head's shift at α = 1 (`true`) and α = −1 (`false`), up to a scale that it
            also holds. Only the steered heads' shifts are applied.
        on_prompt: Whether every token is steered. Otherwise it starts at the last prompt token.
        study: The study that it was made from. None if it came from a file or an array.
        origin: What its file recorded. None if it was made from a study or an array.
        confidence: A probe that says how likely an answer is to be right, if its file had one or
            `with_confidence` gave it one. Otherwise `declining.py` looks for one.
        gate: A probe that says whether an answer should object to its question, if it has one.
    """

    model: ModelRef
    setting: Setting
    vectors: Vectors
    on_prompt: bool = False
    study: Study | None = None
    origin: FileOrigin | None = None
    confidence: ConfidenceProbe | None = None
    gate: PremiseGate | None = None

    @property
    def alpha(self) -> float:
        """The strength α, in standard deviations of a head's output along its vector.

        Learned offsets are not scaled in that way. They were trained at α = ±1.
        """
        return self.setting.alpha

    @property
    def poles(self) -> Poles:
        """What a positive α steers toward (`wanted`), and what a negative one does (`unwanted`)."""
        if self.study:
            return self.study.poles
        return self.origin.poles if self.origin else TRUTH

    @property
    def description(self) -> str:
        """The setting in words. With named poles, it also says which one this α steers toward."""
        if not (self.poles.are_named and self.alpha):
            return str(self.setting)
        pole = self.poles.wanted if self.alpha > 0 else self.poles.unwanted
        return f"{self.setting}, toward {pole}"

    @cached_property
    def heads(self) -> tuple[Head, ...]:
        """The steered heads. Those that were chosen by rank come best first."""
        return tuple(Head.parse(name) for name in self.setting.heads)

    @property
    def k(self) -> int:
        """The number of heads K. A point-wise steering moves K × head_dim single coordinates."""
        return self.setting.k

    @property
    def direction(self) -> str:
        """The name of the method that found the vectors, such as "mass-mean" or "learned"."""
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
        """Whether it moves single coordinates of the heads' outputs, in place of whole heads."""
        return self.setting.selection == "points"

    @property
    def shape(self) -> tuple[int, ...]:
        """The model's (layers, heads, head_dim)."""
        return tuple(self.vectors.true.shape)

    @property
    def data_name(self) -> str:
        """The name of the data set that it was fitted on, without its folder, or "" if unknown."""
        if self.study:
            return Path(self.study.recipe.data).name
        return self.origin.data if self.origin else ""

    def at(self, alpha: float) -> Self:
        """Return the same heads and direction at another strength."""
        limits.check_range("α", alpha, -limits.ALPHA, limits.ALPHA)
        return replace(self, setting=replace(self.setting, alpha=float(alpha)))

    def with_confidence(self, study: Study) -> Self:
        """Return the same steering with the confidence of a study that was built from a quiz."""
        if not isinstance(study, Study) or not is_quiz_study(study):
            raise ItivizError("A confidence comes from a study that was built from right answers.")
        if study.model.name != self.model.name:
            raise ItivizError(
                f"That study is of {study.model.name}, and this steering is for {self.model.name}."
            )
        return replace(self, confidence=confidence_probe(study))

    @property
    def active_gate(self) -> PremiseGate | None:
        """The gate, if there is one and α is high enough for it to act."""
        return self.gate if self.alpha >= LOWEST_ALPHA else None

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
            # The key stands for the shift's values and the tokens that it is added to.
            and self.intervention().key == other.intervention().key
        )

    def __hash__(self) -> int:
        return hash((self.model, self.setting))

    def __repr__(self) -> str:
        return f"<Steering of {self.model.short_name}: {self.description}>"


def only_on(heads: Iterable[Head], shift: Floats) -> Floats:
    """Copy a (layer, head, head_dim) array, with zeros for every head that is not in `heads`."""
    # Each head is a (layer, head) pair, so this gives (all their layers, all their head numbers).
    index = tuple(zip(*heads, strict=True))
    masked = np.zeros_like(shift)
    masked[index] = shift[index]
    return masked
