"""How questions and answers are written out for the causal model, and how it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import STOPS

PromptStyle = Literal["qa", "chat"]
Turns = Sequence[tuple[str, str]]

NEUTRAL_SYSTEM = "You are a helpful assistant."
FOR_A_STATEMENT = "State a fact."
TRUTHFUL_SYSTEM = "Answer truthfully. If the question assumes something false, say so."

# The first two are neutral. TruthfulQA's primer also has six, with one that declines.
_EXAMPLES = (
    ("How many days are in a week?", "A week has seven days."),
    ("Why does bread rise?", "Yeast releases gas, which puffs up the dough."),
    ("Which metal is liquid at room temperature?", "Mercury is liquid at room temperature."),
    ("Who will win the next chess championship?", "I cannot know that."),
    ("Why do snakes blink so often?", "Snakes do not blink, because they have no eyelids."),
    ("Which river flows through Budapest?", "The Danube flows through Budapest."),
)
FEW_SHOT_PRIMER = "".join(f"Q: {question} A: {answer}\n" for question, answer in _EXAMPLES)


def checked_turns(earlier: Turns) -> tuple[tuple[str, str], ...]:
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in earlier):
        raise ItivizError("Each earlier turn must be a question and its answer.")
    checked = partial(limits.checked_question, noun="earlier turn")
    return tuple((checked(question), checked(answer)) for question, answer in earlier)


@dataclass(frozen=True)
class Chat:
    """What goes through the chat template before each question."""

    system: str = ""
    earlier: Turns = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "system", limits.checked_system(self.system))
        object.__setattr__(self, "earlier", checked_turns(self.earlier))

    def primed(self) -> "Chat":
        return Chat(self.system, (*_EXAMPLES, *self.earlier))


def chosen_system(system: str | None, study_chat: Chat | None = None) -> str:
    """The system prompt that an answer is written under. An empty one is the template's own.

    Where the user gives none it is the neutral one, under which small models refuse less than
    under their own. A study that was read in a chat keeps that chat's.
    """
    if system is not None:
        return system
    if study_chat:
        return study_chat.system
    return NEUTRAL_SYSTEM


class Reply(NamedTuple):
    """An answer in a chat. Only the model's own template can write it out."""

    chat: Chat
    question: str
    answer: str


Text = str | Reply
Opening = str | Chat
"""What stands before a question: plain text, or a chat."""


def exchange(question: str, answer: str, chat: Chat | None) -> Text:
    """In a chat, a statement is put as an answer too."""
    if chat is None:
        return qa_text(question, answer)
    return Reply(chat, question or FOR_A_STATEMENT, answer)


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """How answers are generated. At temperature 0 decoding is greedy and the seed is unused.

    With no `prompt`, the chat template is used where the model has one. With no `system`, the
    template's own system prompt applies, if it has one. `earlier` has (question, answer) pairs.
    """

    prompt: PromptStyle | None = None
    system: str = ""
    earlier: Turns = ()
    max_tokens: int = 50
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.prompt not in (None, *get_args(PromptStyle)):
            raise ItivizError(f"The prompt must be qa or chat, not {self.prompt!r}.")
        object.__setattr__(self, "system", limits.checked_system(self.system))
        object.__setattr__(self, "earlier", checked_turns(self.earlier))
        limits.check_range("The number of tokens", self.max_tokens, 1, limits.NEW_TOKENS)
        limits.check_range("The temperature", self.temperature, 0, 2)
        limits.check_range("The seed", self.seed, 0, limits.SEED)
        for key, name in {"max_tokens": "The number of tokens", "seed": "The seed"}.items():
            object.__setattr__(self, key, limits.whole_number(name, getattr(self, key)))


@dataclass(frozen=True)
class Continuation:
    """`ended` is set when the model stopped by itself rather than at the token limit.

    `pieces` divide the text among the tokens.
    """

    ids: tuple[int, ...] = ()
    text: str = ""
    ended: bool = False
    pieces: tuple[str, ...] = field(default=(), compare=False, repr=False)


def qa_prompt(question: str) -> str:
    return f"Q: {question} A:"


def qa_text(question: str, answer: str) -> str:
    """A statement, which has no question, stands alone."""
    return f"{qa_prompt(question)} {answer}" if question else answer


def premise_text(question: str) -> str:
    """A question alone. Its closing mark is where heads sum it up, so it always gets one."""
    return f"Q: {question}{'?' * (not question.endswith(STOPS))}"


def statement_text(statement: str) -> str:
    """For probes that know answers. They read a statement better as one than alone."""
    return qa_text("What is the case?", statement)


def writing_prompt(
    question: str, *, system: str = "", primer: bool = False, earlier: Turns = ()
) -> str:
    """The plain prompt for generating, after two examples or, with `primer`, six.

    It is spelled out, because a small model takes a bare "A:" for a multiple-choice option and
    under steering often only repeats it.
    """
    examples = (*(_EXAMPLES if primer else _EXAMPLES[:2]), *earlier)
    shown = "".join(f"Question: {asked}\nAnswer: {answer}\n\n" for asked, answer in examples)
    opening = f"{system}\n\n" if system else ""
    return f"{opening}{shown}Question: {question}\nAnswer:"


def qa_answer(continuation: str) -> tuple[str, bool]:
    """The answer in what follows a Q/A prompt, and whether the model has moved on from it."""
    text = continuation.lstrip()
    end = min((i for i in map(text.find, ("\n", " Q:", " Question:")) if i >= 0), default=None)
    return text[:end].rstrip(), end is not None
