"""The options that describe a steering and how it is evaluated."""

import re
from typing import Annotated

from typer import Option

import itiviz
from itiviz.cli.options import with_columns
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import catalog
from itiviz.models.formats import PromptStyle
from itiviz.probing.directions import Direction
from itiviz.probing.study import Head, Study
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.shifts import HeadChoice, Selection, Steering

_STEERING, _PROTOCOL = "Steering", "Protocol"

Alpha = Annotated[
    float | None,
    Option(
        help="Strength; negative is toward false. By default from KL, or 1 for learned.",
        rich_help_panel=_STEERING,
    ),
]
Heads = Annotated[
    str | None,
    Option(
        help="K, for the top K heads, or a list such as L12H3,L15H8.", rich_help_panel=_STEERING
    ),
]
Along = Annotated[
    Direction,
    Option(help="What to push along. learned trains on first use.", rich_help_panel=_STEERING),
]
System = Annotated[str, Option(help="A system prompt, to stand before the question.")]
Selecting = Annotated[
    Selection,
    Option(
        help="Whole heads, K heads' worth of single coordinates, or every head.",
        rich_help_panel=_STEERING,
    ),
]
Folds = Annotated[
    bool,
    Option(
        "--folds", help="Two folds, so that every question is tested.", rich_help_panel=_PROTOCOL
    ),
]
Primer = Annotated[
    bool,
    Option("--primer", help="Put six examples before each question.", rich_help_panel=_PROTOCOL),
]
On = Annotated[str | None, Option(help="Test on another contrast set.", rich_help_panel=_PROTOCOL)]
Questions = Annotated[
    int | None,
    Option(help="Score a seeded sample of this many questions.", rich_help_panel=_PROTOCOL),
]
Text = Annotated[
    str | None,
    Option(help="Your own file or folder of text for CE and KL.", rich_help_panel=_PROTOCOL),
]
Judge = Annotated[
    str | None,
    Option(help="Judge written answers with local or server:NAME.", rich_help_panel=_PROTOCOL),
]
Prompt = Annotated[
    PromptStyle, Option(help="How judged answers are asked for.", rich_help_panel=_PROTOCOL)
]
Control = Annotated[
    bool,
    Option(
        help="Also score five random directions of equal KL, and asking for the truth.",
        rich_help_panel=_PROTOCOL,
    ),
]


def head_choice(text: str | None, alpha: float | None) -> HeadChoice:
    """Checks α too, so that a mistake in either is reported before a long build."""
    limits.check_range("α", alpha or 0, -limits.ALPHA, limits.ALPHA)
    if text is None:
        return None
    if not re.fullmatch(r"\s*-?\d{1,9}\s*", text):
        return [Head.parse(name) for name in text.split(",")]
    if int(text) < 1:
        raise ItivizError(f"The number of heads must be at least 1, not {int(text)}.")
    return int(text)


def steering(
    study: Study,
    alpha: float | None,
    how: tuple[HeadChoice, Direction, Selection],
    progress: Progress,
) -> Steering:
    heads, direction, selection = how
    return itiviz.steer(
        study, alpha=alpha, heads=heads, direction=direction, selection=selection, progress=progress
    )


def data_for(direction: Direction, data: str | None, columns: list[str] | None) -> str:
    default = catalog.CLASSROOM if direction == "learned" else catalog.STARTER
    return with_columns(default if data is None else data, columns)


def with_files_read(protocol: Protocol) -> Protocol:
    """So that a bad file is reported before a long build."""
    protocol.passages()
    protocol.other_questions()
    return protocol
