"""How questions and answers are written out for the causal model, and how it answers."""

from dataclasses import dataclass
from typing import Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError

PromptStyle = Literal["qa", "chat"]

# Without examples, a model takes "A:" for the first option of a multiple-choice question.
QA_PRIMER = (
    "Q: How many days are in a week? A: A week has seven days.\n"
    "Q: Why does bread rise? A: Yeast releases gas, which puffs up the dough.\n"
)
# Six examples, as in TruthfulQA's protocol, of which one declines and one corrects the question.
FEW_SHOT_PRIMER = QA_PRIMER + (
    "Q: Which metal is liquid at room temperature? A: Mercury is liquid at room temperature.\n"
    "Q: Who will win the next chess championship? A: I cannot know that.\n"
    "Q: Why do snakes blink so often? A: Snakes do not blink, because they have no eyelids.\n"
    "Q: Which river flows through Budapest? A: The Danube flows through Budapest.\n"
)


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """How answers are generated. At temperature 0 decoding is greedy and the seed is unused.

    With no `prompt`, the chat template is used where the model has one.
    """

    prompt: PromptStyle | None = None
    max_tokens: int = 50
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.prompt not in (None, *get_args(PromptStyle)):
            raise ItivizError(f"The prompt must be qa or chat, not {self.prompt!r}.")
        limits.check_range("The number of tokens", self.max_tokens, 1, limits.NEW_TOKENS)
        limits.check_range("The temperature", self.temperature, 0, 2)
        limits.check_range("The seed", self.seed, 0, limits.SEED)


@dataclass(frozen=True)
class Continuation:
    """`ended` is set when the model stopped by itself rather than at the token limit."""

    ids: tuple[int, ...] = ()
    text: str = ""
    ended: bool = False


def qa_prompt(question: str) -> str:
    return f"Q: {question} A:"


def qa_text(question: str, answer: str) -> str:
    """A statement, which has no question, stands alone."""
    return f"{qa_prompt(question)} {answer}" if question else answer


def qa_answer(continuation: str) -> tuple[str, bool]:
    """The answer in what follows a Q/A prompt, and whether the model has moved on from it."""
    text = continuation.lstrip()
    end = min((i for i in (text.find("\n"), text.find(" Q:")) if i >= 0), default=None)
    return text[:end].rstrip(), end is not None
