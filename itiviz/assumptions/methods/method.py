"""The user's choice of how to check questions for false assumptions, with models and settings."""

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
    """A way of checking questions for false assumptions, with its models and settings.

    A model is a Hugging Face id, a folder, or "server:NAME" for one behind an OpenAI-compatible
    server. None means the default.

    Args:
        name: The method. "atomic" splits the question into assumptions and checks each one. The
            others are "heads", "combined", "question", "statement", "zero-shot",
            "zero-shot-statement", "verify", "verify-question", "supervised" and "interpret".
        model: The language model that writes answers and generated evidence.
        validator: The model that judges a statement against its evidence, and so gives the verdict:
            true, false or unverified.
        embedder: The model that embeds sentences for the search.
        k: The most sentences that are retrieved for one verdict, from 1 to 10.
        query: Whether documents are searched with the "question" as it is, or with the question
            rewritten as a "statement".
        implicit: Makes the built-in decomposer always offer an assumption that goes unsaid.
        train: Names or paths of sets of questions, labelled as having a false assumption or not.
            The "supervised" method fine-tunes an encoder on them, and the "heads" and "combined"
            methods fit a probe on a language model's attention heads.
        preset: The supervised method's training schedule: "default", or "paper" for that of Wang
            and Blanco's paper on this task.
        encoder: The model that the supervised method fine-tunes, in place of the preset's.
        study: A study from `build` (one model's saved activations on one data set), or its id. The
            probes then read that model's attention heads, and its data replaces the built-in
            training set of the same kind.
        caution: Nothing is called false unless the probability of that is above this threshold.
        witnesses: Also shows how likely the probes find the question and each assumption to be
            false. This second opinion changes no verdict.
        decomposer: The model that lists the assumptions, or "tuned" for the built-in one.

    Example:
        >>> cautious = itiviz.Method("atomic", caution=0.8, k=3)
        >>> itiviz.check("Why do bees make honey?", "library", method=cautious)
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
        """Refuse bad values, and bring the rest into one form, so that equal choices are equal."""
        limits.check_choice("method", self.name, METHODS)
        limits.check_choice("query", self.query, get_args(Query))
        limits.check_choice("preset", self.preset, get_args(Preset))
        limits.check_range("k", self.k, 1, limits.SENTENCES)
        self._set("k", limits.whole_number("k", self.k))
        limits.check_range("The caution", self.caution, *limits.CAUTION)

        study_id = getattr(self.study, "id", self.study)  # It may be given as a Study.
        self._set("study", study_id or None)
        sets = [self.train] if isinstance(self.train, str | os.PathLike) else self.train
        self._set("train", tuple(os.fspath(name) for name in sets))
        for field in ("model", "validator", "embedder", "encoder", "decomposer"):
            model = getattr(self, field)
            self._set(field, os.fspath(model) if model else None)

    def _set(self, field: str, value: object) -> None:
        object.__setattr__(self, field, value)  # The dataclass is frozen.

    @property
    def spec(self) -> MethodSpec:
        """Its row in the table of methods, which lists the steps that it takes."""
        return METHODS[self.name]

    def has_step(self, step: Step) -> bool:
        return self.spec.has_step(step)

    def with_default_models(self, *, has_evidence: bool) -> "Method":
        """Return a copy in which every model that was left to its default is named."""
        from itiviz.models.device import default_model

        model = self.model or default_model()
        default_decomposer = model if is_served(model) else TUNED  # Served means behind a server.
        return replace(
            self,
            model=model,
            decomposer=self.decomposer or default_decomposer,
            validator=self.validator or self._default_validator(model, has_evidence=has_evidence),
            embedder=self.embedder or settings.EMBEDDING_MODEL,
        )

    def _default_validator(self, language_model: str, *, has_evidence: bool) -> str:
        if self.has_step("require_support"):  # Fact verification.
            return settings.ENTAILMENT_MODEL
        if not self.has_step("decompose"):
            # These methods ask a language model yes or no about the whole question. JUDGE_MODEL is
            # the default for that, a small Flan-T5.
            return self.model or settings.JUDGE_MODEL
        if is_served(language_model):
            return language_model
        # Without evidence an entailment model has nothing to read. The language model then judges
        # in its place, unless there is a probe on the attention heads to do so.
        if has_evidence or self.has_step("read_heads"):
            return settings.ENTAILMENT_MODEL
        return language_model

    @property
    def servable_models(self) -> tuple[str | None, ...]:
        """Those of its models that may be behind a server."""
        return self.model, self.decomposer, self.validator

    @property
    def inputs(self) -> tuple[str | None, ...]:
        """The values of its options that may name a file or a folder."""
        return (*self.servable_models, self.embedder, self.encoder, *self.train)
