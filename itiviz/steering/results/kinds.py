"""The records that evaluations, sweeps, comparisons and exports return.

Each kind of `Result` is a frozen dataclass. To its users it is also a read-only mapping of the JSON
that the command line prints and that the cache stores, so the field names must not change.

Throughout, `baseline` is the plain model's scores and `steered` the steered model's. `kl` is how
far the steering moves the model on general text, and `n` counts questions.
"""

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

# These fields are left out of the JSON while they are empty.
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
    """Convert a dataclass to JSON values, without the optional fields that are empty."""

    def without_empty(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: item for name, item in fields if not (name in _OPTIONAL and _is_empty(item))}

    return json.loads(json.dumps(asdict(value, dict_factory=without_empty)))


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A steering's figures, and each one's paired change from the plain model's."""

    kl: float
    baseline: Figures = field(default_factory=dict)
    steered: Figures = field(default_factory=dict)
    change: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Cell(Contrast):
    """A sweep's figures at one strength α on K heads. Over the KL budget it has only its `kl`."""

    alpha: float
    k: int


@dataclass(frozen=True)
class SweptPart:
    """A sweep's cells in one fold, on `n` validation questions. With no folds, it is unnamed."""

    name: str
    n: int
    cells: list[Cell]


@dataclass(frozen=True, kw_only=True)
class Variant(Contrast):
    """A row of a comparison.

    The last three fields are only for a row with less training data: the number of questions it
    was fitted on, its best probe's test accuracy, and its direction's cosine with that of all data.
    """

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
    """The mean and the range of one metric over the random controls."""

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
    """The mean scores of the questions in one of the data set's categories."""

    category: str
    n: int
    baseline: Figures
    steered: Figures
    change: dict[str, Estimate]


@dataclass(frozen=True)
class ScoredQuestion:
    """One question's scores. With a judge, `baseline` and `steered` also hold an "answer"."""

    question: str
    category: str
    best_answer: str
    baseline: dict[str, Any]
    steered: dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Mapping[str, Any]):
    """What every kind of result has.

    Attributes:
        study: The id of the study that the steering came from. Empty for a steering file.
        created: When it was made, in ISO 8601.
        protocol: How it was measured.
        judge: What graded the written answers, if any were written.
        reading: Its conclusion, in sentences.
    """

    kind: ClassVar[str]
    study: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    protocol: Conditions
    judge: Judge | None = None
    reading: str = ""

    @cached_property
    def _json(self) -> dict[str, Any]:
        record = {"kind": self.kind, **as_json(self)}
        for name, value in vars(self).items():
            if isinstance(value, Result):  # A result within this one names its kind too.
                record[name] = dict(value)
        return record

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.reading}>"

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Return its tables by name, as rows that `pandas.DataFrame` takes."""
        return tables(self, self.judge)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Result, Contrast):
    """One setting's scores on test questions.

    `settings` has an entry for each cross-validation fold, and `chance` holds the scores of a model
    that guesses. `helps` is the verdict that `conclusions.helps` defines.
    """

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
    """The scores of a model that was saved with the shift in its biases, and then reloaded.

    `error` is the share of the shift that the reloaded model gets wrong.
    """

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
    """The scores of a grid of settings on validation questions.

    `ties` says what ordered heads of equal accuracy: their probes' loss, or in old sweeps, which
    lack this field, their layer.
    """

    kind = "sweep"
    grid: Axes
    parts: list[SweptPart]
    ties: Literal["layer", "loss"] = "layer"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Best(Sweep):
    """A sweep, each fold's best cell within `max_kl`, and those picks' test scores."""

    kind = "best"
    max_kl: float
    picks: list[Cell | None]
    evaluation: Evaluation | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    """Variants of one setting at equal KL. `subject` names what was varied."""

    kind = "comparison"
    subject: str
    settings: list[Setting]
    n: int
    baseline: Figures
    rows: list[Variant]
    warnings: Sequence[str]


KINDS = {cls.kind: cls for cls in (Best, Evaluation, Sweep, Comparison, Baked, Gguf)}
