"""`Protocol`: the options of an evaluation, which are its questions, text, prompts and judge.

What is evaluated is a *steering*: vectors added to some attention heads to make a model more
truthful. It usually comes from a *study*, which fitted them to one model on one data set.

- It is scored by multiple choice on a *contrast set*, whose questions have true and false reference
  answers.
- If a *judge* is named, the model also writes answers. The judge is another model, which grades
  them as true and as informative.
- The steering's cost is measured on general text, as cross-entropy (CE) and as KL divergence from
  the plain model.
"""

import os
from dataclasses import dataclass
from typing import get_args

from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents, passages
from itiviz.data.dataset import Dataset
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
from itiviz.steering.measures.questions import questions_of


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The fields of a `Protocol` without its checks, as results record them.

    A saved result can therefore be opened when its files or its judge's server are gone.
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
    chat: bool = False
    earlier: Turns = ()


@dataclass(frozen=True, kw_only=True)
class Protocol(Conditions):
    """How a steering is evaluated. By default on its study's test questions, with no judge.

    Args:
        folds: Cross-validate in two folds, so that every question of the study is tested once.
        primer: Put six example questions and answers before each question.
        on: Another set to test on, by name or as a file. If it has only right answers, `evaluate`
            counts the written answers that are right, wrong and declined.
        questions: Score only a seeded sample of this many questions.
        text: A file or folder of text for CE and KL, in place of the built-in passages.
        judge: "local" or "server:NAME". The model then also writes answers, which this grades.
        prompt: How those answers are asked for: "qa" is plain text, and "chat" the chat template.
        control: Also score two baselines: random directions, and the plain model asked to be
            truthful, or for answers of the set's wanted pole.
        system: A system prompt, which stands before every question.
        chat: Put every question through the model's chat template. `earlier` implies it.
        earlier: A conversation before every question, as (question, answer) pairs.

    Example:
        >>> itiviz.evaluate(steering, itiviz.Protocol(questions=50, control=False))
    """

    def __post_init__(self) -> None:
        """Refuse bad options, and put the others in a standard form."""
        if self.folds and self.on:
            raise ItivizError("Folds divide the study's own data. Leave them out for another set.")
        # A premise set labels questions that assume something false. It has no answers to rank.
        if self.on in catalog.PREMISE_NAMES:
            raise ItivizError(
                f"{self.on} is a premise set. Evaluate on a contrast set, such as "
                f"{' or '.join(catalog.CONTRAST_NAMES)}."
            )
        if self.questions is not None:
            limits.check_range("The number of questions", self.questions, 2, limits.ROWS)
            self._set("questions", limits.whole_number("The number of questions", self.questions))
        limits.check_choice("prompt", self.prompt, get_args(PromptStyle))
        check_judge(self.judge)
        self._set("system", limits.checked_system(self.system))
        self._set("earlier", checked_turns(self.earlier))
        if self.chat or self.earlier:
            self._set("chat", True)
            self._set("prompt", "chat")
        # Paths become absolute, so that a saved result means the same from any folder.
        if self.on not in (*catalog.CONTRAST_NAMES, *catalog.QUIZ_NAMES):
            self._set("on", _absolute(self.on))
        self._set("text", _absolute(self.text))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)  # The dataclass is frozen.

    @property
    def conditions(self) -> Conditions:
        """The options as a result records them.

        Without a judge no answer is written, so `prompt` plays no part and is set to its default.
        """
        prompt = self.prompt if self.judge else "qa"
        return Conditions(**{**vars(self), "prompt": prompt})

    def digests(self) -> list[str | None]:
        """Hash the files and folders that `on` and `text` name. A missing one gives None.

        A built-in set's name is skipped. Every path was made absolute, which tells the two apart.
        """
        return [_digest(name) for name in (self.on, self.text) if name and os.path.isabs(name)]

    @property
    def opening(self) -> Opening:
        """What stands before each multiple-choice question: a chat, or plain text."""
        if self.chat:
            chat = Chat(self.system, self.earlier)
            return chat.primed() if self.primer else chat
        system = f"{self.system}\n\n" if self.system else ""
        primer = FEW_SHOT_PRIMER if self.primer else ""
        return system + primer

    @property
    def writing_system(self) -> str:
        """The system prompt under which the model writes answers for the judge.

        If those use the chat template while multiple choice does not, an empty system prompt is
        replaced by a neutral one, as it is when the app answers a user's question.
        """
        if self.judge and self.prompt == "chat" and not self.chat:
            return chosen_system(self.system or None)
        return self.system

    def passages(self) -> list[str]:
        """Read the general text for CE and KL."""
        return read_passages(self.text) if self.text else catalog.general_text()

    def other_set(self) -> Dataset | None:
        """Read the set `on`, if there is one."""
        if not self.on:
            return None
        dataset = catalog.read_data(self.on, kind="contrast")
        if not questions_of(dataset.rows):
            name = os.path.basename(self.on)
            raise ItivizError(f"No question in {name} has both a true and a false answer.")
        return dataset


def default_protocol(study: Study) -> Protocol:
    """Return the default options for a study.

    If the study's examples were put to the model as a chat, the evaluation uses the same system
    prompt and earlier turns.
    """
    # The recipe holds the options that the study was built with.
    chat = study.recipe.chat
    if chat is None:
        return Protocol()
    return Protocol(chat=True, system=chat.system, earlier=chat.earlier)


def _absolute(path: str | None) -> str | None:
    return os.path.abspath(os.path.expanduser(path)) if path else None


def _digest(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    file_digests = documents.digests(passages.text_files(path))
    return fingerprint(file_digests) if os.path.isdir(path) else file_digests[0]
