"""How an evaluation is run: its questions, its general text, its prompt and its judge."""

import os
from dataclasses import dataclass
from typing import get_args

from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents, passages
from itiviz.data.passages import read_passages
from itiviz.models.causal.texts import (
    FEW_SHOT_PRIMER,
    Chat,
    Opening,
    PromptStyle,
    Turns,
    checked_turns,
    chosen_system,
)
from itiviz.probing.study.study import Study
from itiviz.steering.judging.judges import check_judge
from itiviz.steering.measures.questions import Question, questions_of


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """A protocol as results record it. Opening one checks nothing, and needs no server."""

    folds: bool = False
    primer: bool = False
    on: str | None = None
    questions: int | None = None
    text: str | None = None
    judge: str | None = None
    prompt: PromptStyle = "qa"
    control: bool = True
    system: str = ""
    chat: bool = False
    earlier: Turns = ()


@dataclass(frozen=True, kw_only=True)
class Protocol(Conditions):
    """By default: the study's test questions, no primer, built-in text, a control and no judge.

    `folds` cross-validates in two folds, so that every question is tested once. `on` names
    another contrast set to test on. `questions` takes a seeded sample. `text` is a file or folder
    for CE and KL. `judge` is "local" or "server:NAME", and reads answers written under `prompt`.
    `system` comes before every question. With `chat`, which `earlier` turns imply, every question
    goes through the model's chat template. `control` adds two baselines: random directions, and
    the plain model asked to be truthful.
    """

    def __post_init__(self) -> None:
        if self.folds and self.on:
            raise ItivizError("Folds divide the study's own data. Leave them out for another set.")
        if self.on in catalog.PREMISE_NAMES:
            raise ItivizError(
                f"{self.on} is a premise set. Evaluate on a contrast set, such as "
                f"{' or '.join(catalog.CONTRAST_NAMES)}."
            )
        if self.questions is not None:
            limits.check_range("The number of questions", self.questions, 2, limits.ROWS)
            object.__setattr__(
                self, "questions", limits.whole_number("The number of questions", self.questions)
            )
        limits.check_choice("prompt", self.prompt, get_args(PromptStyle))
        check_judge(self.judge)
        object.__setattr__(self, "system", limits.checked_system(self.system))
        object.__setattr__(self, "earlier", checked_turns(self.earlier))
        if self.chat or self.earlier:
            object.__setattr__(self, "chat", True)
            object.__setattr__(self, "prompt", "chat")
        for name in ("on", "text"):  # So that a saved result means the same from any folder.
            path = getattr(self, name) or None
            if path and not (name == "on" and path in catalog.CONTRAST_NAMES):
                path = os.path.abspath(os.path.expanduser(path))
            object.__setattr__(self, name, path)

    @property
    def conditions(self) -> Conditions:
        """Without a judge nothing is written, so the prompt is no part of the result."""
        return Conditions(**{**vars(self), "prompt": self.prompt if self.judge else "qa"})

    def digests(self) -> list[str | None]:
        """Of its files and folders, as they are now."""
        return [_digest(name) for name in (self.on, self.text) if name and os.path.isabs(name)]

    @property
    def opening(self) -> Opening:
        """What stands before each multiple-choice question."""
        if self.chat:
            chat = Chat(self.system, self.earlier)
            return chat.primed() if self.primer else chat
        return (f"{self.system}\n\n" if self.system else "") + FEW_SHOT_PRIMER * self.primer

    @property
    def writing_system(self) -> str:
        """The system prompt of written answers.

        Where only they go through the chat template, they are asked for as on the Steer page.
        """
        if self.judge and self.prompt == "chat" and not self.chat:
            return chosen_system(self.system or None)
        return self.system

    def passages(self) -> list[str]:
        return read_passages(self.text) if self.text else catalog.general_text()

    def other_questions(self) -> list[Question]:
        if not self.on:
            return []
        dataset = catalog.read_data(self.on, kind="contrast")
        if not (questions := questions_of(dataset.rows)):
            name = os.path.basename(self.on)
            raise ItivizError(f"No question in {name} has both a true and a false answer.")
        return questions


def default_protocol(study: Study) -> Protocol:
    """A study that was read in a chat is evaluated in that chat."""
    chat = study.recipe.chat
    if chat is None:
        return Protocol()
    return Protocol(chat=True, system=chat.system, earlier=chat.earlier)


def _digest(path: str) -> str | None:
    found = documents.digests(passages.text_files(path)) if os.path.exists(path) else [None]
    return fingerprint(found) if os.path.isdir(path) else found[0]
