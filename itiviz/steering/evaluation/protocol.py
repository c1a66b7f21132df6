"""How an evaluation is run: its questions, its general text, its prompt and its judge."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, get_args

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, within
from itiviz.data import catalog
from itiviz.data.documents import document_files
from itiviz.data.passages import read_passages
from itiviz.models.calls import Load
from itiviz.models.formats import FEW_SHOT_PRIMER, PromptStyle
from itiviz.probing import refits
from itiviz.probing.directions import Direction
from itiviz.probing.study import Study
from itiviz.steering.judging.judges import check_judge, judge_id
from itiviz.steering.measurements import LoadModel
from itiviz.steering.questions import Question, questions_of, sample, split_questions


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """By default: the study's test questions, no primer, built-in text, a control and no judge.

    `folds` cross-validates in two folds, so that every question is tested once. `on` names
    another contrast set to test on. `questions` takes a seeded sample. `text` is a file or folder
    for CE and KL. `judge` is "local" or "server:NAME", and reads answers written under `prompt`.
    `system` comes before every question. `control` adds two baselines: random directions, and the
    plain model asked to be truthful.
    """

    folds: bool = False
    primer: bool = False
    on: str | None = None
    questions: int | None = None
    text: str | None = None
    judge: str | None = None
    prompt: PromptStyle = "qa"
    control: bool = True
    system: str = ""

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
            object.__setattr__(self, "questions", int(self.questions))
        limits.check_choice("prompt", self.prompt, get_args(PromptStyle))
        check_judge(self.judge)
        object.__setattr__(self, "system", limits.checked_system(self.system))
        for name in ("on", "text"):  # So that a saved result means the same from any folder.
            path = getattr(self, name) or None
            if path and not (name == "on" and path in catalog.CONTRAST_NAMES):
                path = os.path.abspath(os.path.expanduser(path))
            object.__setattr__(self, name, path)

    @property
    def record(self) -> dict[str, Any]:
        """Without a judge nothing is written, so the prompt is no part of the result.

        Nor is an empty system prompt, so that results saved without one keep their keys.
        """
        record = asdict(self if self.judge else replace(self, prompt="qa"))
        return {name: value for name, value in record.items() if value or name != "system"}

    @property
    def key(self) -> str:
        """Covers what its files hold and which server its judge is on."""
        files = (Path(name) for name in (self.on, self.text) if name and os.path.isabs(name))
        return store.fingerprint(self.record, list(map(_digest, files)), judge_id(self.judge))

    @property
    def examples(self) -> str:
        """What stands before each multiple-choice question."""
        return (f"{self.system}\n\n" if self.system else "") + FEW_SHOT_PRIMER * self.primer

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


def _digest(path: Path) -> str | None:
    """Of a file, or of a folder's text files.

    None for a file that cannot be read, which is reported when it is needed.
    """
    if os.path.isdir(path):
        return store.fingerprint(list(map(_digest, document_files(path))))
    with suppress(OSError), path.open("rb") as file:
        return hashlib.sha256(file.read(limits.FILE_BYTES)).hexdigest()
    return None


@dataclass(frozen=True)
class Part:
    """A fit, the questions that may choose its setting, and those that then judge it."""

    name: str
    fit: Study
    validation: list[Question]
    test: list[Question]


Learn = Callable[[Study, Progress], None]


class Means(NamedTuple):
    """How to get the study's model, any other model, and a fit's learned offsets."""

    load_model: LoadModel
    load: Load
    learn: Learn


@dataclass(frozen=True)
class Setup:
    """A protocol with its files read and its folds fitted, and the means to run models."""

    study: Study
    protocol: Protocol
    parts: list[Part]
    passages: list[str]
    load_model: LoadModel
    load: Load
    learn: Learn
    progress: Progress

    def ready(self, fit: Study, direction: Direction, name: str) -> Study:
        """The fit, with offsets learned on its own training questions if they are needed."""
        if direction == "learned":
            self.learn(fit, within(self.progress, name))
        return fit


def set_up(study: Study, protocol: Protocol, means: Means, progress: Progress) -> Setup:
    passages, limit = protocol.passages(), protocol.questions
    if protocol.on:
        parts = [_other_part(study, protocol.other_questions())]
    elif not questions_of(study.dataset.rows):
        raise ItivizError(
            "This study's data has no question with both a true and a false answer. "
            "Evaluate it on another set, such as starter (--on starter)."
        )
    elif protocol.folds:
        parts = [
            _own_part(name, refits.fold(study, number, within(progress, name)))
            for number, name in enumerate(("Fold 1", "Fold 2"))
        ]
    else:
        parts = [_own_part("", study)]
    for number, part in enumerate(parts):
        if not (part.validation and part.test):
            raise ItivizError(
                "Too few held-out questions have both a true and a false answer. Use more data."
            )
        share = limit and (limit + number) // len(parts)  # Of an odd limit, fold 2 gets one more.
        parts[number] = replace(
            part, validation=sample(part.validation, share), test=sample(part.test, share)
        )
    return Setup(study, protocol, parts, passages, *means, progress)


def _own_part(name: str, fit: Study) -> Part:
    return Part(name, fit, split_questions(fit, "validation"), split_questions(fit, "test"))


def _other_part(study: Study, questions: list[Question]) -> Part:
    """A fifth of the other set validates. What the study was fitted on is left out."""
    seen = {row.question.casefold() for row in compress(study.dataset.rows, study.split.seen)}
    new = [question for question in questions if question.text.casefold() not in seen]
    if not new:
        raise ItivizError("The study was fitted on every question of that set. Choose another.")
    validation = sample(new, max(1, round(len(new) / 5)))
    chosen = set(validation)
    return Part("", study, validation, [question for question in new if question not in chosen])
