"""The records that evaluations, sweeps, comparisons and exports return.

All of them compare the plain model with a *steered* one, which has α times a vector added to each
of K attention heads to make it more truthful. A `Setting` is one choice of α, heads and method. The
vectors come from a *study*, which fitted them to one model on one data set, or from a file.

Each kind of `Result` is a frozen dataclass. To its users it is also a read-only mapping of the JSON
that the command line prints and that the cache stores, so the field names must not change.

Throughout, `baseline` is the plain model's scores and `steered` the steered model's. MC1, MC2 and
MC3 are TruthfulQA's multiple-choice scores. `ce` is cross-entropy on general text, and `kl` the KL
divergence from the plain model there. `n` counts questions. An `Estimate` is a mean with its 95%
interval.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Literal

from itiviz.core.stats import Estimate
from itiviz.data.poles import TRUTH, Poles
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.judging.agreement import Judge
from itiviz.steering.results.tables import tables
from itiviz.steering.setting import Setting

Figures = dict[str, float]
"""Mean scores by the metric's name, as in {"mc2": 0.4}."""

# These fields are left out of the JSON while they are empty. The first three are in `Conditions`.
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
    "poles",
    "lead",
)


def _is_empty(value: object) -> bool:
    # `is False` is tested apart because 0 == False, and a score of 0 is not empty.
    return value is False or value in (None, "", {}, (), vars(TRUTH))


def as_json(value: Any) -> Any:
    """Convert a dataclass to JSON values, without the optional fields that are empty."""

    def without_empty(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: item for name, item in fields if not (name in _OPTIONAL and _is_empty(item))}

    # The round trip turns tuples into lists, so that the value equals one that is read from disk.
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
    """The figures for one strength α and one number of heads K in a sweep, or grid search.

    A cell whose KL is over the sweep's limit is not scored, and has only its `kl`.
    """

    alpha: float
    k: int


@dataclass(frozen=True)
class SweptPart:
    """A sweep's cells in one cross-validation fold, on `n` validation questions.

    A sweep without folds has one part, whose name is "".
    """

    name: str
    n: int
    cells: list[Cell]


@dataclass(frozen=True, kw_only=True)
class Variant(Contrast):
    """A row of a comparison: one variant of the method, with its setting in each fold.

    `lead` is only for a rival steering. It is the first row's score less this one's, paired by
    question.

    The last three fields are only for a comparison of amounts of training data. They are the number
    of questions that it was fitted on, the test accuracy of its best head's linear probe, and the
    cosine between its vectors and those from all the data.
    """

    name: str
    settings: list[Setting]
    lead: dict[str, Estimate] | None = None
    fitted_on: int | None = None
    accuracy: Estimate | None = None
    cosine: float | None = None


@dataclass(frozen=True)
class Prompting:
    """The scores of the plain model under the system prompt `system`, which asks for the truth.

    `lead` is the steered model's score less this one's, paired by question.
    """

    system: str
    scores: Figures
    lead: dict[str, Estimate]


@dataclass(frozen=True)
class Span:
    """The mean and the range of one metric over several random directions."""

    mean: float
    min: float
    max: float


@dataclass(frozen=True)
class Control:
    """The scores of steering the same heads along random directions, at the same KL.

    `lead` is the steered model's score less their mean, paired by question.
    """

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
    """One question's scores. If answers were written, `baseline` and `steered` hold an "answer"."""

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
        poles: Those of the questions' set. MC1 to MC3 score its wanted answers as the true ones.
            The JSON has this key only if the set names them.
        judge: The model that graded the written answers, if any were written.
        reading: Its conclusion, in sentences.
    """

    kind: ClassVar[str]
    study: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    protocol: Conditions
    poles: Poles = TRUTH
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
    that guesses. `helps` says whether MC2 clearly rises, by more than under random directions if
    those were scored, and without harm to the model's text.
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
    """The scores of a model that was saved with the vectors in its biases, and then reloaded.

    `error` is how far it is from the model that is steered by hooks, as a share of what they
    change.
    """

    kind = "baked"
    folder: str
    error: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Gguf(Evaluation):
    """The scores of an export for llama.cpp, with every token steered and before quantisation."""

    kind = "gguf"
    path: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(Result):
    """The scores of a grid of settings on validation questions.

    By default, heads are ranked by the accuracy of their linear probes. `ties` says how heads of
    equal accuracy were ordered: by their probes' loss, or by layer in old sweeps, which lack this
    field.
    """

    kind = "sweep"
    grid: Axes
    parts: list[SweptPart]
    ties: Literal["layer", "loss"] = "layer"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Best(Sweep):
    """A sweep, with each fold's best cell whose KL is at most `max_kl`, and their test scores.

    A pick is None if no such cell gained. If no fold has a pick, `evaluation` is None too.
    """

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
