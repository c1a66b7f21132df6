"""A way of checking questions, with its models and settings."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods.steps import Step
from itiviz.assumptions.methods.supervised import Preset
from itiviz.assumptions.methods.table import METHODS, MethodSpec
from itiviz.core import limits, settings
from itiviz.models.handles import is_served

Query = Literal["question", "statement"]

DEFAULT_K = 5
DEFAULT_CAUTION = 0.5


@dataclass(frozen=True)
class Method:
    """`model` writes and `validator` judges. Each is a hub id, a folder or "server:NAME".
    So is `decomposer`, which lists the assumptions, or it is "tuned" for the built-in one.

    `k` is the most sentences retrieved for one verdict, and `query` what documents are searched
    with. `implicit` makes the tuned decomposer always offer an implicit assumption.
    `train` names premise sets for the heads or the supervised method, and `preset` and `encoder`
    are for the latter. `study` is a saved study's id: its model's heads are read, and it stands in
    for the starter set of its kind. Nothing is called false unless its probability is above
    `caution`.
    `witnesses` adds the heads' readings to a breakdown without changing a verdict.
    """

    name: str = "atomic"
    _: KW_ONLY
    model: str | None = None
    validator: str | None = None
    embedder: str | None = None
    k: int = DEFAULT_K
    query: Query = "question"
    implicit: bool = False
    train: Sequence[str] = ()
    preset: Preset = "default"
    encoder: str | None = None
    study: str | None = None
    caution: float = DEFAULT_CAUTION
    witnesses: bool = False
    decomposer: str | None = None

    def __post_init__(self) -> None:
        limits.check_choice("method", self.name, METHODS)
        limits.check_choice("query", self.query, get_args(Query))
        limits.check_choice("preset", self.preset, get_args(Preset))
        limits.check_range("k", self.k, 1, limits.SENTENCES)
        object.__setattr__(self, "k", limits.whole_number("k", self.k))
        limits.check_range("The caution", self.caution, *limits.CAUTION)
        object.__setattr__(self, "study", getattr(self.study, "id", self.study) or None)
        sets = [self.train] if isinstance(self.train, str | os.PathLike) else self.train
        object.__setattr__(self, "train", tuple(map(os.fspath, sets)))
        for field in ("model", "validator", "embedder", "encoder", "decomposer"):
            object.__setattr__(self, field, os.fspath(getattr(self, field) or "") or None)

    def completed(self, *, has_evidence: bool) -> "Method":
        """With every default model named. Without evidence, entailment has nothing to read.

        The writer then judges in its place, unless there are heads to do so.
        """
        from itiviz.models.device import default_model

        model, atomic = self.model or default_model(), self.has_step("decompose")
        entails = atomic and (has_evidence or self.has_step("read_heads")) and not is_served(model)
        if self.has_step("require_support") or entails:
            validator = settings.ENTAILMENT_MODEL
        else:
            validator = model if atomic or self.model else settings.JUDGE_MODEL
        return replace(
            self,
            model=model,
            decomposer=self.decomposer or (model if is_served(model) else TUNED),
            validator=self.validator or validator,
            embedder=self.embedder or settings.EMBEDDING_MODEL,
        )

    @property
    def servable_models(self) -> tuple[str | None, ...]:
        """Its models that may be served."""
        return self.model, self.decomposer, self.validator

    @property
    def inputs(self) -> tuple[str | None, ...]:
        """Its options that may name a file or a folder."""
        return *self.servable_models, self.embedder, self.encoder, *self.train

    def has_step(self, step: Step) -> bool:
        return self.spec.has_step(step)

    @property
    def spec(self) -> MethodSpec:
        return METHODS[self.name]
