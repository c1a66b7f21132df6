"""The view: every choice that a visitor has made on the pages, such as the study, α and question.

Each browser tab has one `View`, which `current()` returns. It is made of small records: three that
several pages share, and the rest for one page each. Widgets edit the fields (`widgets.py`), and
`url.py` copies them to and from the address bar, so that a link reproduces what is on screen.

Every field is a URL parameter. The parameter has the field's name, unless the field is annotated
with `Url("another_name")`. A number's annotation gives the `Range` that a link may ask for.

A *study* is one model probed on one data set. *Steering* adds α times a direction to the output of
K attention heads. A direction is either *trained* by gradient descent, like "learned", or computed,
like "mass-mean": the true answers' mean activation minus the false answers'. The *built-in offsets*
are a learned steering that ships with itiviz. *Checking* a question means listing what it assumes,
and giving each assumption a *verdict* from evidence: true, false or unverified.
"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import streamlit as st

from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.core import limits
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding, PromptStyle
from itiviz.probing.analysis.projections import ProjectionName
from itiviz.probing.analysis.relation import StoredDirection
from itiviz.steering.defaults import BUILT_IN, SteeringRequest, direction_to_use
from itiviz.steering.directions.table import LEARNED, DirectionName, is_trained
from itiviz.steering.effects.maps import Measure
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import Goal
from itiviz.steering.setting import Ranking

if TYPE_CHECKING:  # The names are read from a table at run time, which mypy cannot follow.
    DirectionChoice = str
else:
    DirectionChoice = Literal[DirectionName, "auto"]

MAJORITY_BASELINE = "majority"  # A benchmark's baseline that always guesses the commoner label.


class Url(NamedTuple):
    """The name of a field's URL parameter, where that differs from the field's own name."""

    name: str


class Range(NamedTuple):
    """The lowest and highest values of a numeric field."""

    low: float
    high: float


_ALPHA_RANGE = Range(-limits.ALPHA, limits.ALPHA)
_K_RANGE = Range(1, math.inf)
_SEED_RANGE = Range(0, limits.SEED)


@dataclass
class StudyView:
    """The open study, and how to build it on a machine that does not have it."""

    id: Annotated[str, Url("study")] = ""
    model: str = ""  # A Hugging Face id or a folder. Empty means the default model.
    data: str = "starter"  # A data set's name or path.
    limit: Annotated[int | None, Range(1, limits.ROWS)] = None  # Sample this many questions.
    seed: Annotated[int, _SEED_RANGE] = 0  # Draws the sample and the split.
    build_job: Annotated[str, Url("job")] = ""  # The id of the build that this tab waits for.

    @property
    def has_default_data(self) -> bool:
        return (self.data, self.limit, self.seed) == (StudyView.data, None, StudyView.seed)


@dataclass
class SteeringView:
    """The steering that the Heads, Steer and Evaluate pages share."""

    alpha: Annotated[float | None, _ALPHA_RANGE] = None  # The strength. None is the default.
    k: Annotated[int | None, _K_RANGE] = None  # How many heads are steered. None is the default.
    direction: DirectionChoice = "auto"  # "auto" is learned if the study has it, else mass-mean.
    heads: Literal["top", "picked", "points", "all"] = "top"  # "points" steers single coordinates.
    # Order heads by their probe's "accuracy", or by the "effect" of steering each on the answer.
    ranking: Ranking = "accuracy"
    picked: tuple[str, ...] = ()  # Heads chosen by hand, such as "L3H7".
    # The confidence below which the answer becomes "I don't know". None is the default.
    decline_below: Annotated[float | None, Range(0, 1), Url("decline")] = None


@dataclass
class QuestionView:
    """The question that Steer and Assumptions share, and how the visitor wants it checked."""

    text: Annotated[str, Url("question")] = ""
    evidence: tuple[str, ...] | None = None  # The sources to search. None until they are chosen.
    reply: str = ""  # Another bot's answer, to be checked too.
    edits: str = ""  # The visitor's own list of its assumptions, one a line.
    from_steer: Annotated[bool, Url("held")] = False  # Typed on Steer, so checked on request.


@dataclass
class HeadsView:
    """The Heads page."""

    head: str = ""  # The selected head. Empty means the most accurate one.
    order: Literal["number", "accuracy"] = "number"  # How each row of the heatmap is sorted.
    measure: Annotated[Measure, Url("show")] = "accuracy"  # What the heatmap's colours show.
    own_question: str = ""  # The text that the selected head reads: its question,
    own_text: str = ""  # and its answer or statement.
    projection: ProjectionName = "probe"  # How the scatter plot reduces activations to 2-D.
    scope: Literal["head", "steered"] = "head"  # Project the selected head, or all steered ones.
    colour: Literal["label", "category"] = "label"  # What colours the points.


@dataclass
class CompareView:
    """The Compare page, on which the open study is study A."""

    other: str = ""  # The id of study B.
    others: tuple[
        str, ...
    ] = ()  # More studies' ids. Each one's probes are tried on all their data.
    k: Annotated[int | None, _K_RANGE, Url("top")] = None  # How many top heads are compared.
    ranking: Annotated[Ranking, Url("top_by")] = "accuracy"  # What orders them.
    # The direction of each head whose angle between the two studies is shown.
    direction: Annotated[StoredDirection, Url("along")] = "mass-mean"


@dataclass
class SteerPageView:
    """The Steer page: how answers are generated and shown."""

    layout: Literal["", "pair", "demo"] = ""  # "pair" shows 0 and α; "demo" shows −α, 0 and +α.
    prompt: Literal["auto", "chat", "qa"] = "auto"  # The chat template, or plain "Q: … A:".
    system: str = NEUTRAL_SYSTEM  # The system prompt.
    max_tokens: Annotated[int, Range(1, limits.NEW_TOKENS), Url("tokens")] = 50
    temperature: Annotated[float, Range(0, 2)] = 0.0
    seed: Annotated[int, _SEED_RANGE, Url("draw")] = 0  # For sampling.
    file: str = ""  # The path of an open steering file, which replaces the shared steering.
    file_alpha: Annotated[float | None, _ALPHA_RANGE] = None  # None is the file's own α.

    @property
    def decoding(self) -> Decoding:
        return Decoding(
            prompt=None if self.prompt == "auto" else self.prompt,
            system=self.system,
            max_tokens=self.max_tokens,
            temperature=self.temperature,
            seed=self.seed,
        )


@dataclass
class EvaluateView:
    """The Evaluate page."""

    section: Literal["answers", "sweep", "setting", "compare", "export"] = "answers"
    quiz: str = ""  # The name or path of questions with right answers. Empty is the default.
    # The share of wrong answers, in percent, for which the confidence's threshold is picked.
    error_rate: Annotated[int, Range(0, 100)] = 10
    result: str = ""  # The id of a saved result, which is shown in place of the section.
    vary: Subject = "directions"  # What the Compare section varies.


@dataclass
class ProtocolView:
    """The Evaluate page's protocol: which questions are asked, and how they are scored."""

    folds: bool = False  # Two-fold cross-validation.
    primer: bool = False  # Put few-shot examples before each question.
    test_set: Annotated[str, Url("on")] = ""  # A set's name or path. Empty is the study's own.
    questions: Annotated[int | None, Range(2, limits.ROWS)] = None  # Sample this many.
    text: str = ""  # The path of the text for cross-entropy and KL. Empty is the built-in one.
    judge: str = ""  # The model that judges written answers. Empty means none.
    prompt: Annotated[PromptStyle, Url("asking")] = "qa"  # The format for written answers.
    system: Annotated[str, Url("telling")] = ""  # The system prompt.
    chat: bool = False  # Ask every question through the chat template.
    control: bool = True  # Also score random directions, and a prompt that asks for the truth.


@dataclass
class SweepView:
    """The Evaluate page's sweep, which scores the steering on a grid of α and K."""

    alphas: str = ""  # As typed, with commas between values. Empty means the default ones.
    ks: str = ""  # Likewise.
    # The best setting maximises `goal`, and diverges from the plain model by a KL within `budget`.
    goal: Goal = "mc2"  # MC2 is the share of probability that goes to the true answers.
    budget: Annotated[float, Range(0, limits.KL_BUDGET)] = DEFAULT_BUDGET
    metric: str = "mc2"  # The metric that the charts show.
    fold: Literal["1", "2"] = "1"  # The fold that they show.


@dataclass
class AssumptionsView:
    """The Assumptions page."""

    mode: Literal["one", "file"] = "one"  # Check one question, or a file of them.
    batch: str = ""  # The id of the running or saved check of a file.
    method: str = "atomic"  # The way of checking. This one checks each assumption on its own.


@dataclass
class CheckerView:
    """A checking method's settings, on Assumptions and Benchmark. An empty model is the default."""

    writer: str = ""  # The model that writes answers.
    decomposer: str = ""  # The model that lists a question's assumptions.
    validator: str = ""  # The model that gives verdicts.
    embedder: str = ""  # The model that ranks evidence.
    sentences: Annotated[int, Range(1, limits.SENTENCES)] = DEFAULT_K  # How many to retrieve.
    query: Query = "question"  # What the evidence is searched with.
    implicit: bool = False  # Always look for an unspoken belief.
    train: tuple[str, ...] = ()  # The labelled sets that a classifier or the probes are fitted on.
    preset: Preset = "default"  # The classifier's encoder and training schedule.
    caution: Annotated[float, Range(*limits.CAUTION)] = DEFAULT_CAUTION  # Threshold on P(false).


@dataclass
class BenchmarkView:
    """The Benchmark page: the form for new runs, then the saved runs that are shown.

    A run is one checking method's results on one sample of labelled questions.
    """

    premises: str = "falseqa"  # The name or path of the labelled questions.
    size: Annotated[int, Range(1, limits.ROWS)] = 100  # How many of them are sampled.
    seed: Annotated[int, _SEED_RANGE, Url("sampling")] = 0  # Draws that sample.
    methods: tuple[str, ...] = ("atomic",)
    sources: tuple[str, ...] = ("wikipedia",)  # The evidence, by name or path.
    job: Annotated[str, Url("running")] = ""  # The id of the job that this tab waits for.
    sample: str = ""  # The id of the sample of questions whose runs are shown.
    baseline: str = MAJORITY_BASELINE  # The id of the run that the others are tested against.
    run: str = ""  # The id of the run whose errors are listed.
    errors: Literal["alarms", "misses"] = "alarms"  # False positives, or false negatives.

    def show_sample(self, sample: str) -> None:
        """Show another sample's runs. The chosen run and baseline belonged to the old one."""
        self.sample = sample
        self.run = ""
        self.baseline = MAJORITY_BASELINE


@dataclass
class View:
    """All of one tab's choices."""

    study: StudyView = field(default_factory=StudyView)
    steering: SteeringView = field(default_factory=SteeringView)
    question: QuestionView = field(default_factory=QuestionView)
    heads: HeadsView = field(default_factory=HeadsView)
    compare: CompareView = field(default_factory=CompareView)
    steer_page: SteerPageView = field(default_factory=SteerPageView)
    evaluate: EvaluateView = field(default_factory=EvaluateView)
    protocol: ProtocolView = field(default_factory=ProtocolView)
    sweep: SweepView = field(default_factory=SweepView)
    assumptions: AssumptionsView = field(default_factory=AssumptionsView)
    checker: CheckerView = field(default_factory=CheckerView)
    benchmark: BenchmarkView = field(default_factory=BenchmarkView)

    @property
    def implied_direction(self) -> DirectionChoice:
        """The direction that a link to this view means if it names none."""
        direction = direction_to_use(self._steering_request(direction=None))
        return "auto" if direction == BUILT_IN else direction

    @property
    def means_built_in(self) -> bool:
        """Whether this view asks for the built-in offsets, and for no study."""
        direction = LEARNED if self.steering.direction == "auto" else self.steering.direction
        return direction_to_use(self._steering_request(direction)) == BUILT_IN

    def _steering_request(self, direction: str | None) -> SteeringRequest:
        """Summarise which choices were made, for the rule that picks a default direction."""
        steering = self.steering
        return SteeringRequest(
            direction=direction,
            model=self.study.model or None,
            names_study=bool(self.study.id) or not self.study.has_default_data,
            names_strength=steering.alpha is not None or steering.k is not None,
            names_heads=steering.heads != "top" or steering.ranking != "accuracy",
        )

    def switch_direction(self, direction: DirectionChoice) -> None:
        """Set the direction, and reset α and K if only one of the old and new ones is trained.

        α and K are on another scale for a trained direction, so they would not carry over.
        """
        if _is_trained_choice(direction) != _is_trained_choice(self.steering.direction):
            self.steering.alpha = None
            self.steering.k = None
            self.sweep.alphas = ""
            self.sweep.ks = ""
        self.steering.direction = direction


def _is_trained_choice(direction: DirectionChoice) -> bool:
    return direction != "auto" and is_trained(direction)


def current() -> View:
    """Return this tab's view. Changes to it last until the tab is closed."""
    view: View = st.session_state.setdefault("view", View())
    return view


def set_current(view: View) -> None:
    st.session_state["view"] = view


def reset_all_but_question() -> None:
    """Close the study, and return every choice other than the question's to its default."""
    set_current(View(question=replace(current().question)))
