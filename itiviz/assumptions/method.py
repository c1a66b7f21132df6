"""A way of checking questions, with its models and settings."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

from itiviz.assumptions.supervised import Preset
from itiviz.core import limits, settings
from itiviz.core.errors import ItivizError
from itiviz.models.handles import is_served

Query = Literal["question", "statement"]

METHODS = {
    "atomic": "Splits the question into assumptions and checks each one.",
    "heads": "A probe on the model's attention heads reads the question, in one forward pass.",
    "combined": "Evidence where there is some, and the heads' common sense where there is none.",
    "question": "Asks a language model about the whole question, after four examples.",
    "statement": "Turns the question into a statement, and asks about that after four examples.",
    "zero-shot": "Asks about the question with no examples, as suits a reasoning model.",
    "zero-shot-statement": "Asks about the statement with no examples.",
    "verify": "Fact verification: the evidence has to support the question's statement.",
    "verify-question": "Fact verification of the question as it stands.",
    "supervised": "A classifier fine-tuned on premise sets. It reads no evidence.",
    "interpret": "Decides as “question” does, then has the model say what is wrong.",
}
DECOMPOSING, READING_HEADS = ("atomic", "combined"), ("heads", "combined")
_VERIFYING = ("verify", "verify-question")
DEFAULT_K = 5
DEFAULT_CAUTION = 0.5


@dataclass(frozen=True)
class Method:
    """`model` writes and `validator` judges. Each is a hub id, a folder or "server:NAME".

    `k` is the most sentences retrieved for one verdict, and `query` what documents are searched
    with. `implicit` asks a local model for implicit assumptions; a served one always is asked.
    `train` names premise sets for the heads or the supervised method, and `preset` and `encoder`
    are for the latter. `study` is a saved study's id: its model's heads are read, and it stands in
    for the starter set of its kind. Heads flag a question only above the probability `caution`.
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

    def __post_init__(self) -> None:
        choices = {"name": METHODS, "query": get_args(Query), "preset": get_args(Preset)}
        for field, allowed in choices.items():
            if (value := getattr(self, field)) not in allowed:
                what = "method" if field == "name" else field
                raise ItivizError(f"The {what} must be one of {', '.join(allowed)}, not {value!r}.")
        limits.check_range("k", self.k, 1, limits.SENTENCES)
        limits.check_range("The caution", self.caution, *limits.CAUTION)
        object.__setattr__(self, "study", getattr(self.study, "id", self.study) or None)
        sets = [self.train] if isinstance(self.train, str | os.PathLike) else self.train
        object.__setattr__(self, "train", tuple(map(os.fspath, sets)))
        for field in ("model", "validator", "embedder", "encoder"):
            object.__setattr__(self, field, os.fspath(getattr(self, field) or "") or None)

    def completed(self, *, has_evidence: bool) -> "Method":
        """With every default model named. Without evidence, entailment has nothing to read.

        The writer then judges in its place, unless there are heads to do so.
        """
        from itiviz.models.device import default_model

        model, atomic = self.model or default_model(), self.decomposes
        entails = atomic and (has_evidence or self.reads_heads) and not is_served(model)
        if self.verifies or entails:
            validator = settings.ENTAILMENT_MODEL
        else:
            validator = model if atomic or self.model else settings.JUDGE_MODEL
        return replace(
            self,
            model=model,
            validator=self.validator or validator,
            embedder=self.embedder or settings.EMBEDDING_MODEL,
        )

    @property
    def verifies(self) -> bool:
        return self.name in _VERIFYING

    @property
    def decomposes(self) -> bool:
        return self.name in DECOMPOSING

    @property
    def reads_heads(self) -> bool:
        """Whether heads have a part in the verdict."""
        return self.name in READING_HEADS

    @property
    def reads_evidence(self) -> bool:
        return self.name not in ("supervised", "heads")
