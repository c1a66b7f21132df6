"""The view: every choice that a visitor has made on the pages, such as the study, α and question.

Each browser tab has one `View`, which `current()` returns. It is made of small records: three that
several pages share, and the rest, in `views/`, for one page each. Widgets edit the fields
(`widgets.py`), and `url.py` copies them to and from the address bar, so that a link reproduces what
is on screen.

Every field is a URL parameter. The parameter has the field's name, unless the field is annotated
with `Url("another_name")`. A number's annotation gives the `Range` that a link may ask for.

A *study* is one model probed on one data set. *Steering* adds α times a direction to the output of
K attention heads. A direction is either *trained* by gradient descent, like "learned", or computed,
like "mass-mean": the true answers' mean activation minus the false answers'. The *built-in offsets*
are a learned steering that ships with itiviz. *Checking* a question means listing what it assumes,
and giving each assumption a *verdict* from evidence: true, false or unverified.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Literal

import streamlit as st

from itiviz.core import limits
from itiviz.steering.defaults import BUILT_IN, SteeringRequest, direction_to_use
from itiviz.steering.directions.table import LEARNED, DirectionName, is_trained
from itiviz.steering.setting import Ranking
from itiviz.ui.shared.views.annotations import ALPHA_RANGE, K_RANGE, SEED_RANGE, Range, Url
from itiviz.ui.shared.views.checking import AssumptionsView, BenchmarkView, CheckerView
from itiviz.ui.shared.views.evaluate import EvaluateView, ProtocolView, SweepView
from itiviz.ui.shared.views.heads import CompareView, HeadsView
from itiviz.ui.shared.views.steer import SteerPageView

if TYPE_CHECKING:  # The names are read from a table at run time, which mypy cannot follow.
    DirectionChoice = str
else:
    DirectionChoice = Literal[DirectionName, "auto"]


@dataclass
class StudyView:
    """The open study, and how to build it on a machine that does not have it."""

    id: Annotated[str, Url("study")] = ""
    model: str = ""  # A Hugging Face id or a folder. Empty means the default model.
    data: str = "starter"  # A data set's name or path.
    limit: Annotated[int | None, Range(1, limits.ROWS)] = None  # Sample this many questions.
    seed: Annotated[int, SEED_RANGE] = 0  # Draws the sample and the split.
    build_job: Annotated[str, Url("job")] = ""  # The id of the build that this tab waits for.

    @property
    def has_default_data(self) -> bool:
        return (self.data, self.limit, self.seed) == (StudyView.data, None, StudyView.seed)


@dataclass
class SteeringView:
    """The steering that the Heads, Steer and Evaluate pages share."""

    alpha: Annotated[float | None, ALPHA_RANGE] = None  # The strength. None is the default.
    k: Annotated[int | None, K_RANGE] = None  # How many heads are steered. None is the default.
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
