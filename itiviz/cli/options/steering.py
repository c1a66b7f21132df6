"""The command-line options that describe a steering, and how it is evaluated.

A *steering* adds a vector, times a strength α, to the output of each of K attention heads. A
positive α pushes the model toward true answers. It has one of three sources:

- A *study*, which is the probes (a true/false classifier for each head) and the vectors fitted to
  one model on one data set.
- A steering file, to which a study's steering was exported.
- The built-in *offsets*, which are vectors that were trained by optimisation and ship with itiviz.

A *direction* is a method of finding the vectors. "mass-mean" takes a head's mean output on true
answers minus that on false ones, and "learned" trains offsets. *KL* is the KL divergence between
the unsteered and the steered model on ordinary text, and *CE* is the cross-entropy on that text.
Both measure the harm that steering does.

Each dataclass is a group of options that a command takes as one argument. Most check their values
when they are made, so that a mistake is reported before minutes are spent on building a study.
"""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Option

import itiviz
from itiviz.cli.options.common import ChatOptions, StudyOptions
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data.quizzes import is_quiz, read_quiz
from itiviz.models.causal.texts import PromptStyle
from itiviz.probing.study.study import Head
from itiviz.steering.defaults import BUILT_IN, SteeringRequest, direction_to_use
from itiviz.steering.directions.table import MASS_MEAN, DirectionName
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.setting import Ranking, Selection, check_ranking
from itiviz.steering.shifts import Steering

# The error for an option that would change the heads or the direction of a steering file.
ONLY_ALPHA = "A steering file has its own heads and direction. Only α can change."


def _steering_option(*names: str, **options: Any) -> Any:
    """Make a Typer option that --help lists under the heading "Steering"."""
    return Option(*names, rich_help_panel="Steering", **options)


def _protocol_option(*names: str, **options: Any) -> Any:
    """Make a Typer option that --help lists under the heading "Protocol"."""
    return Option(*names, rich_help_panel="Protocol", **options)


# Heads are ranked by their probes' "accuracy", or by their "effect": how much steering that head
# alone raises the log-probability of true answers over that of false ones.
RankingOption = Annotated[
    Ranking,
    _steering_option(help="What the top K heads are best at. effect is measured on first use."),
]
# What is moved: the top K "heads", K × head_dim single coordinates ("points"), or "all" heads.
SelectionOption = Annotated[
    Selection,
    _steering_option(help="Whole heads, K heads' worth of single coordinates, or every head."),
]
AlphaOption = Annotated[
    float | None,
    _steering_option(
        help="Strength. Positive is toward true, or the pole that you --want. By default from "
        "KL, or 1 for learned."
    ),
]
# L12H3 is head 3 of layer 12, both counted from 0.
HeadsOption = Annotated[
    str | None, _steering_option(help="K, for the top K heads, or a list such as L12H3,L15H8.")
]
DeclineOption = Annotated[
    float | None,
    _steering_option(
        help="The confidence below which an answer is withheld, from 0 (never) to 1. By default "
        "0.5, or a steering file's own."
    ),
]
SteeringFileOption = Annotated[
    str | None,
    _steering_option(
        "--steering",
        help="In place of a study: a steering file, its Hugging Face repository, a file of your "
        f"own shifts, or {BUILT_IN} for the offsets that come with itiviz. Only its α can change.",
        metavar="FILE",
    ),
]


@dataclass(frozen=True)
class ConfidenceOptions:
    """The options for the *confidence*: the probability that an answer is right."""

    decline_below: DeclineOption = None
    confidence_from: Annotated[
        str | None,
        _steering_option(help="Use the confidence of this study of right answers.", metavar="ID"),
    ] = None

    def __post_init__(self) -> None:
        limits.check_range("The confidence to decline below", self.decline_below or 0, 0, 1)
        if self.confidence_from:
            itiviz.open_study(self.confidence_from)  # A wrong id is reported at once.

    def given_to(self, steering: Steering) -> Steering:
        """Return the steering with the confidence that was named, if any was."""
        if self.confidence_from is None:
            return steering
        return steering.with_confidence(itiviz.open_study(self.confidence_from))


def load_file(file: str, model: str | None, alpha: float | None, progress: Progress) -> Steering:
    """Load what `--steering` names, on the model and at the α that were given, if any."""
    progress("Loading the model", 0, 0)
    steering = itiviz.load_steering(None if file == BUILT_IN else file, model)
    return steering if alpha is None else steering.at(alpha)


def check_no_study_data(study: StudyOptions) -> None:
    """Refuse options that choose a study's rows, which `--steering` would leave unused."""
    is_named = any(option is not None for option in (study.data, study.kind, study.limit))
    # `mapping.given` is true if an option such as --column says how to read a data file.
    if is_named or study.mapping.given:
        raise ItivizError(
            "With --steering no study is built, so leave out --data and its options. "
            "Name the questions with --on, and their number with --questions."
        )


@dataclass(frozen=True)
class DirectionOptions:
    """The options that say how the vectors are found and the heads are chosen."""

    direction: Annotated[
        DirectionName, _steering_option(help="What to push along. learned trains on first use.")
    ] = MASS_MEAN
    selection: SelectionOption = "heads"
    ranking: RankingOption = "accuracy"


@dataclass(frozen=True)
class SteeringOptions(DirectionOptions):
    """All the options of one steering: those of `DirectionOptions`, with α and the heads."""

    alpha: AlphaOption = None
    heads: HeadsOption = None

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha or 0, -limits.ALPHA, limits.ALPHA)
        choice = self.choice
        if isinstance(choice, int) and choice < 1:
            raise ItivizError(f"The number of heads must be at least 1, not {choice}.")
        has_top_k = self.selection == "heads" and not isinstance(choice, list)
        check_ranking(self.ranking, has_top_k=has_top_k)

    @property
    def choice(self) -> int | list[Head] | None:
        """Return what `--heads` says: K, a list of heads, or None for the default K."""
        if self.heads is None:
            return None
        # A whole number of up to nine digits, with any spaces around it. A minus sign is matched
        # too, so that a negative K is refused as a number and not as a bad name of a head.
        if re.fullmatch(r"\s*-?\d{1,9}\s*", self.heads):
            return int(self.heads)
        return [Head.parse(name) for name in self.heads.split(",")]

    def check_for_file(self, study: StudyOptions) -> None:
        """Refuse the options that cannot be combined with `--steering`."""
        # This is true if any option other than α differs from its default.
        if self != SteeringOptions(alpha=self.alpha):
            raise ItivizError(ONLY_ALPHA)
        check_no_study_data(study)

    def steer(self, study: StudyOptions, progress: Progress) -> Steering:
        """Build the study if need be, and return its steering."""
        return itiviz.steer(
            study.build(progress, self.direction),
            alpha=self.alpha,
            heads=self.choice,
            direction=self.direction,
            selection=self.selection,
            ranking=self.ranking,
            progress=progress,
        )


@dataclass(frozen=True)
class AskOptions:
    """The steering options of `itiviz ask`.

    They are those of `SteeringOptions`, except that the direction may be None. The other options
    then decide between the built-in offsets and a study's mass-mean vectors.
    """

    direction: Annotated[
        DirectionName | None,
        _steering_option(
            help="What to push along. By default the built-in learned offsets, or mass-mean once "
            "you name α, heads, data or another model."
        ),
    ] = None
    selection: SelectionOption = "heads"
    ranking: RankingOption = "accuracy"
    alpha: AlphaOption = None
    heads: HeadsOption = None

    def steering(self, study: StudyOptions, progress: Progress) -> Steering:
        """Return the built-in offsets, or a steering of the study, which is built if need be."""
        options = SteeringOptions(MASS_MEAN, self.selection, self.ranking, self.alpha, self.heads)
        has_top_heads = (self.selection, self.ranking) == ("heads", "accuracy")
        # The request records which options were given, since that decides the default direction.
        request = SteeringRequest(
            direction=self.direction,
            model=study.model,
            names_study=study.names_data,
            names_strength=self.alpha is not None or self.heads is not None,
            names_heads=isinstance(options.choice, list) or not has_top_heads,
        )
        direction = direction_to_use(request)
        if direction != BUILT_IN:
            return replace(options, direction=direction).steer(study, progress)

        progress("Loading the model", 0, 0)
        offsets = built_in(study.model)
        if isinstance(options.choice, int):
            offsets = offsets.top(options.choice)
        return offsets if self.alpha is None else offsets.at(self.alpha)


@dataclass(frozen=True)
class MeasuringOptions(ChatOptions):
    """The evaluation options that `itiviz export` shares with `evaluate` and `sweep`.

    They make a `Protocol`, which is the record of how a steering is evaluated. The *contrast set*
    that --on names is a data set of questions with true and false answers.
    """

    primer: Annotated[
        bool, _protocol_option("--primer", help="Put six examples before each question.")
    ] = False
    on: Annotated[
        str | None,
        _protocol_option(
            help="Test on another contrast set or quiz, without the questions that the steering "
            "was fitted on. A fifth of it validates. evaluate and sweep need it with --steering."
        ),
    ] = None
    questions: Annotated[
        int | None, _protocol_option(help="Score a seeded sample of this many questions.")
    ] = None
    text: Annotated[
        str | None,
        _protocol_option(
            help="Your own file or folder of text for CE and KL. Up to 40 passages of it replace "
            "the eight built-in ones."
        ),
    ] = None

    def __post_init__(self) -> None:
        # The files are read now only so that a bad one is reported at once.
        self.protocol.passages()
        if self.protocol.on and is_quiz(self.protocol.on):  # It has only right answers.
            read_quiz(self.protocol.on)
        else:
            self.protocol.other_set()

    @property
    def protocol(self) -> Protocol:
        # Each field is an argument of `Protocol`. The two chat options need converting first.
        options: dict[str, Any] = {**vars(self), "system": self.system or "", "earlier": self.turns}
        return Protocol(**options)


@dataclass(frozen=True)
class ProtocolOptions(MeasuringOptions):
    """All the options of how a steering is evaluated.

    Attributes:
        folds: Whether to cross-validate in two folds, with the steering fitted again for each.
        judge: The model that grades written answers as true and as informative. "server:NAME" is a
            model behind an OpenAI-compatible server.
        prompt: Whether those answers are asked for in plain text ("qa") or as a "chat".
        control: Whether to score two baselines too: random vectors that cause the same KL, and the
            unsteered model when it is asked to be truthful.
    """

    folds: Annotated[
        bool, _protocol_option("--folds", help="Two folds, so that every question is tested.")
    ] = False
    judge: Annotated[
        str | None, _protocol_option(help="Judge written answers with local or server:NAME.")
    ] = None
    prompt: Annotated[PromptStyle, _protocol_option(help="How judged answers are asked for.")] = (
        "qa"
    )
    control: Annotated[
        bool,
        _protocol_option(
            help="Also score five random directions of equal KL, and asking for the truth."
        ),
    ] = True
