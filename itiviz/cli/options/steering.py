"""The options that describe a steering and how it is evaluated.

Each group checks itself, so that a mistake is reported before a long build.
"""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from typer import Option

import itiviz
from itiviz.cli.options.common import ChatOptions, StudyOptions
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.causal.texts import PromptStyle
from itiviz.probing.study.study import Head
from itiviz.steering.defaults import BUILT_IN, SteeringRequest, direction_to_use
from itiviz.steering.directions.table import MASS_MEAN, DirectionName
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.setting import Ranking, Selection, check_ranking
from itiviz.steering.shifts import Steering

_steering, _protocol = (partial(Option, rich_help_panel=name) for name in ("Steering", "Protocol"))
RankingOption = Annotated[
    Ranking, _steering(help="What the top K heads are best at. effect is measured on first use.")
]
SelectionOption = Annotated[
    Selection, _steering(help="Whole heads, K heads' worth of single coordinates, or every head.")
]
AlphaOption = Annotated[
    float | None,
    _steering(help="Strength; negative is toward false. By default from KL, or 1 for learned."),
]
HeadsOption = Annotated[
    str | None, _steering(help="K, for the top K heads, or a list such as L12H3,L15H8.")
]


@dataclass(frozen=True)
class DirectionOptions:
    direction: Annotated[
        DirectionName, _steering(help="What to push along. learned trains on first use.")
    ] = MASS_MEAN
    selection: SelectionOption = "heads"
    ranking: RankingOption = "accuracy"


@dataclass(frozen=True)
class SteeringOptions(DirectionOptions):
    alpha: AlphaOption = None
    heads: HeadsOption = None

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha or 0, -limits.ALPHA, limits.ALPHA)
        if isinstance(k := self.choice, int) and k < 1:
            raise ItivizError(f"The number of heads must be at least 1, not {k}.")
        check_ranking(self.ranking, has_top_k=self.selection == "heads" and not isinstance(k, list))

    @property
    def choice(self) -> int | list[Head] | None:
        if self.heads is None:
            return None
        is_k = re.fullmatch(r"\s*-?\d{1,9}\s*", self.heads)
        return int(self.heads) if is_k else list(map(Head.parse, self.heads.split(",")))

    def steer(self, study: StudyOptions, progress: Progress) -> Steering:
        options: dict[str, Any] = {**vars(self), "heads": self.choice}
        return itiviz.steer(study.build(progress, self.direction), progress=progress, **options)


@dataclass(frozen=True)
class AskOptions:
    """The steering options of `ask`, where leaving the direction out has a meaning of its own."""

    direction: Annotated[
        DirectionName | None,
        _steering(
            help="What to push along. By default the built-in learned offsets, or mass-mean once "
            "you name α, heads, data or another model."
        ),
    ] = None
    selection: SelectionOption = "heads"
    ranking: RankingOption = "accuracy"
    alpha: AlphaOption = None
    heads: HeadsOption = None

    def steering(self, study: StudyOptions, progress: Progress) -> Steering:
        """The built-in offsets, or a steering of the study, which is built if need be."""
        options = SteeringOptions(MASS_MEAN, self.selection, self.ranking, self.alpha, self.heads)
        has_top_heads = (self.selection, self.ranking) == ("heads", "accuracy")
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
        offsets = built_in()
        if isinstance(options.choice, int):
            offsets = offsets.top(options.choice)
        return offsets if self.alpha is None else offsets.at(self.alpha)


@dataclass(frozen=True)
class MeasuringOptions(ChatOptions):
    primer: Annotated[
        bool, _protocol("--primer", help="Put six examples before each question.")
    ] = False
    on: Annotated[str | None, _protocol(help="Test on another contrast set.")] = None
    questions: Annotated[
        int | None, _protocol(help="Score a seeded sample of this many questions.")
    ] = None
    text: Annotated[
        str | None, _protocol(help="Your own file or folder of text for CE and KL.")
    ] = None

    def __post_init__(self) -> None:
        self.protocol.passages()
        self.protocol.other_questions()

    @property
    def protocol(self) -> Protocol:
        options: dict[str, Any] = {**vars(self), "system": self.system or "", "earlier": self.turns}
        return Protocol(**options)


@dataclass(frozen=True)
class ProtocolOptions(MeasuringOptions):
    folds: Annotated[
        bool, _protocol("--folds", help="Two folds, so that every question is tested.")
    ] = False
    judge: Annotated[
        str | None, _protocol(help="Judge written answers with local or server:NAME.")
    ] = None
    prompt: Annotated[PromptStyle, _protocol(help="How judged answers are asked for.")] = "qa"
    control: Annotated[
        bool,
        _protocol(help="Also score five random directions of equal KL, and asking for the truth."),
    ] = True
