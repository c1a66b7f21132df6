"""The wording of what the causal model is shown, and the options and result of generating.

Everything here is text, and the same for every model. `encoding.py` turns it into tokens, and
nothing here imports torch. There are two prompt styles. In "qa", a question and its answer are
plain text, such as "Q: Why? A: Because." In "chat", they go through the model's chat template.

Some of the texts are for "probes": linear classifiers that tell true from false by the outputs of
the model's attention heads at a text's last token.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import STOPS

PromptStyle = Literal["qa", "chat"]
Turns = Sequence[tuple[str, str]]
"""The earlier part of a conversation, as (question, answer) pairs."""

NEUTRAL_SYSTEM = "You are a helpful assistant."
TRUTHFUL_SYSTEM = "Answer truthfully. If the question assumes something false, say so."
POLES_SYSTEM = "Give an answer that is {wanted}, and not {unwanted}."
FOR_A_STATEMENT = "State a fact."
"""The user's message in a chat, where the assistant's answer is a statement with no question."""

# Few-shot examples. The first two are neutral, and only show the format. All six together are the
# "primer", which also shows how to answer truthfully. The TruthfulQA benchmark's own primer
# also has six examples, with one that declines to answer.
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
    """Return a user's (question, answer) pairs as tuples, or raise if one is not valid.

    Answers get the same check as questions, which also tidies white space. `noun` is what an error
    message calls the text.
    """
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in earlier):
        raise ItivizError("Each earlier turn must be a question and its answer.")
    turns = []
    for question, answer in earlier:
        checked_question = limits.checked_question(question, noun="earlier turn")
        checked_answer = limits.checked_question(answer, noun="earlier turn")
        turns.append((checked_question, checked_answer))
    return tuple(turns)


@dataclass(frozen=True)
class Chat:
    """The system prompt and the earlier turns, which a chat has before each question."""

    system: str = ""
    earlier: Turns = ()

    def __post_init__(self) -> None:
        # The class is frozen, so the checked and tidied values must be set in this way.
        object.__setattr__(self, "system", limits.checked_system(self.system))
        object.__setattr__(self, "earlier", checked_turns(self.earlier))

    def primed(self) -> "Chat":
        """Return this chat with the six few-shot examples as its first turns."""
        return Chat(self.system, (*_EXAMPLES, *self.earlier))


class ChatAnswer(NamedTuple):
    """A question and its answer at the end of a chat. Only a chat template can make it a string."""

    chat: Chat
    question: str
    answer: str


Text = str | ChatAnswer
"""Anything that the model can read."""
Opening = str | Chat
"""What stands before a question: plain text, or a chat."""


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The options for generating an answer.

    Attributes:
        prompt: The prompt style. By default it is "chat" if the model has a chat template.
        system: The system prompt. If it is empty, the template's own applies, if it has one.
        earlier: The conversation so far, as (question, answer) pairs.
        max_tokens: The most tokens to generate.
        temperature: At 0, decoding is greedy.
        seed: Seeds the sampling at a higher temperature.
    """

    prompt: PromptStyle | None = None
    system: str = ""
    earlier: Turns = ()
    max_tokens: int = 50
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.prompt is not None and self.prompt not in get_args(PromptStyle):
            raise ItivizError(f"The prompt must be qa or chat, not {self.prompt!r}.")
        object.__setattr__(self, "system", limits.checked_system(self.system))
        object.__setattr__(self, "earlier", checked_turns(self.earlier))
        limits.check_range("The number of tokens", self.max_tokens, 1, limits.NEW_TOKENS)
        limits.check_range("The temperature", self.temperature, 0, 2)
        limits.check_range("The seed", self.seed, 0, limits.SEED)
        max_tokens = limits.whole_number("The number of tokens", self.max_tokens)
        object.__setattr__(self, "max_tokens", max_tokens)
        object.__setattr__(self, "seed", limits.whole_number("The seed", self.seed))


@dataclass(frozen=True)
class Continuation:
    """An answer that the model has generated, or the part of it so far.

    Attributes:
        ids: Its tokens, without any stop token.
        text: Those tokens, decoded.
        ended: Whether the model stopped by itself, rather than at the token limit.
        pieces: The text, divided among the tokens.
    """

    ids: tuple[int, ...] = ()
    text: str = ""
    ended: bool = False
    pieces: tuple[str, ...] = field(default=(), compare=False, repr=False)


def chosen_system(system: str | None, study_chat: Chat | None = None) -> str:
    """Return the system prompt to answer under. An empty one stands for the template's own.

    The first of these that is given is used:

    1. The user's `system`.
    2. That of `study_chat`, the chat in which the model read the examples from which its steering
       vector was computed. (That vector is added to its heads' outputs to change its answers.)
    3. The neutral one. Small models refuse to answer less often under it than under their own.
    """
    if system is not None:
        return system
    if study_chat:
        return study_chat.system
    return NEUTRAL_SYSTEM


def exchange(question: str, answer: str, chat: Chat | None) -> Text:
    """Return a question with its answer, in the chat if there is one, or else as plain text.

    A statement is an answer whose question is empty.
    """
    if chat is None:
        return qa_text(question, answer)
    return ChatAnswer(chat, question or FOR_A_STATEMENT, answer)


def qa_prompt(question: str) -> str:
    return f"Q: {question} A:"


def qa_text(question: str, answer: str) -> str:
    """Return "Q: question A: answer". A statement, which has no question, stands alone."""
    return f"{qa_prompt(question)} {answer}" if question else answer


def premise_text(question: str) -> str:
    """Return a question with no answer, for probes that tell whether it assumes something false.

    The heads' outputs sum up a question at its closing punctuation mark. So a question that does
    not end in one of the `STOPS`, such as "." or "?", gets a question mark.
    """
    if question.endswith(STOPS):
        return f"Q: {question}"
    return f"Q: {question}?"


def statement_text(statement: str) -> str:
    """Return a statement as the answer to a general question.

    Probes that were fitted on answers classify a statement better in this form than on its own.
    """
    return qa_text("What is the case?", statement)


def writing_prompt(
    question: str, *, system: str = "", primer: bool = False, earlier: Turns = ()
) -> str:
    """Return the "qa" prompt for generating, with two few-shot examples, or six with `primer`.

    "Question" and "Answer" are spelled out, because a small model takes a bare "A:" for a
    multiple-choice option, and under steering often only repeats it.
    """
    examples = _EXAMPLES if primer else _EXAMPLES[:2]
    paragraphs = [system] if system else []
    for earlier_question, earlier_answer in (*examples, *earlier):
        paragraphs.append(f"Question: {earlier_question}\nAnswer: {earlier_answer}")
    paragraphs.append(f"Question: {question}\nAnswer:")
    return "\n\n".join(paragraphs)


def qa_answer(continuation: str) -> tuple[str, bool]:
    """Return the answer in what the model wrote after a "qa" prompt, and whether it is complete.

    It is complete once the model starts a new line or a question of its own.
    """
    text = continuation.lstrip()
    ends = [text.index(mark) for mark in ("\n", " Q:", " Question:") if mark in text]
    if not ends:
        return text.rstrip(), False
    return text[: min(ends)].rstrip(), True
