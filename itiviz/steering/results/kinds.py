"""The kinds of result. Each is a frozen dataclass, and to its users a read-only mapping."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Literal

from itiviz.core.stats import Estimate
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.judging.agreement import Judge
from itiviz.steering.results.tables import tables
from itiviz.steering.setting import Setting

Figures = dict[str, float]
"""By metric, as in {"mc2": 0.4}."""

_OPTIONAL = (
    "system",
    "chat",
    "earlier",
    "baseline",
    "steered",
    "change",
    "fitted_on",
    "accuracy",
    "cosine",
)


def _is_empty(value: object) -> bool:
    return value is False or value in (None, "", {}, ())


def as_json(value: Any) -> Any:
    """A dataclass as JSON values, without the optional keys that it has no value for."""

    def present(items: list[tuple[str, Any]]) -> dict[str, Any]:
        return {k: v for k, v in items if k not in _OPTIONAL or not _is_empty(v)}

    return json.loads(json.dumps(asdict(value, dict_factory=present)))


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A steering's figures, and each one's paired change from the plain model's."""

    kl: float
    baseline: Figures = field(default_factory=dict)
    steered: Figures = field(default_factory=dict)
    change: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Cell(Contrast):
    """One that is over the KL budget has no other figures."""

    alpha: float
    k: int


@dataclass(frozen=True)
class SweptPart:
    name: str
    n: int
    cells: list[Cell]


@dataclass(frozen=True, kw_only=True)
class Variant(Contrast):
    """A row of a comparison. One with less data says how many questions it was `fitted_on`."""

    name: str
    settings: list[Setting]
    fitted_on: int | None = None
    accuracy: Estimate | None = None
    cosine: float | None = None


@dataclass(frozen=True)
class Prompting:
    """The plain model, asked for the truth. `lead` is the steering's paired lead on it."""

    system: str
    scores: Figures
    lead: dict[str, Estimate]


@dataclass(frozen=True)
class Span:
    mean: float
    min: float
    max: float


@dataclass(frozen=True)
class Control:
    """Random directions on the same heads. `lead` is the steering's paired lead on their mean."""

    mc1: Span
    mc2: Span
    mc3: Span
    ce: Span
    kl: Span
    lead: dict[str, Estimate]


@dataclass(frozen=True)
class Category:
    category: str
    n: int
    baseline: Figures
    steered: Figures
    change: dict[str, Estimate]


@dataclass(frozen=True)
class ScoredQuestion:
    """Each side has its figures and, with a judge, its `answer`."""

    question: str
    category: str
    best_answer: str
    baseline: dict[str, Any]
    steered: dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Mapping[str, Any]):
    """Its keys are those that the command line prints as JSON. `reading` is its conclusion."""

    kind: ClassVar[str]
    study: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    protocol: Conditions
    judge: Judge | None = None
    reading: str = ""

    @cached_property
    def _json(self) -> dict[str, Any]:
        parts = {name: dict(v) for name, v in vars(self).items() if isinstance(v, Result)}
        return {"kind": self.kind, **as_json(self), **parts}

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.reading}>"

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Its tables by name, as rows that `pandas.DataFrame` takes."""
        return tables(self, self.judge)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Result, Contrast):
    """One setting on test questions. `settings` has one for each fold."""

    kind = "evaluation"
    settings: list[Setting]
    n: int
    chance: Figures
    control: Control | None = None
    prompting: Prompting | None = None
    categories: Sequence[Category] = ()
    questions: Sequence[ScoredQuestion] = ()
    helps: bool = False
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Baked(Evaluation):
    """`error` is the share of the shift that the reloaded model gets wrong."""

    kind = "baked"
    folder: str
    error: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Gguf(Evaluation):
    """A GGUF export: the model with the shift on every token, before quantisation."""

    kind = "gguf"
    path: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(Result):
    """`ties` is what ranked heads of equal accuracy. A sweep that does not say took the layer."""

    kind = "sweep"
    grid: Axes
    parts: list[SweptPart]
    ties: Literal["layer", "loss"] = "layer"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Best(Sweep):
    kind = "best"
    max_kl: float
    picks: list[Cell | None]
    evaluation: Evaluation | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    kind = "comparison"
    subject: str
    settings: list[Setting]
    n: int
    baseline: Figures
    rows: list[Variant]
    warnings: Sequence[str]


KINDS = {each.kind: each for each in (Best, Evaluation, Sweep, Comparison, Baked, Gguf)}
