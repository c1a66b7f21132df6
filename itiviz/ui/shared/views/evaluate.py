"""A visitor's choices on the Evaluate page. Each field is a URL parameter."""

from dataclasses import dataclass
from typing import Annotated, Literal

from itiviz.core import limits
from itiviz.models.causal.texts import PromptStyle
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import Goal
from itiviz.ui.shared.views.annotations import Range, Url


@dataclass
class EvaluateView:
    """The Evaluate page."""

    section: Literal["advice", "answers", "sweep", "setting", "compare", "export"] = "advice"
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
