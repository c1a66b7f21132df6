"""What is asked of a model and what comes back, whether it is local or on a server.

- A `LanguageModel` takes a `Prompt` and gives a `Reply`.
- An entailment model, which compares a text with a statement, gives a `Stance`.
- The verifier, which is such a model with an adapter, takes a `Premise` and gives a `Verification`.

The functions at the end read a yes or no, or whole sentences, from a reply.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

# The spellings whose probabilities are added up, when a local model answers with one token.
YES = ("Yes", "yes", " Yes", " yes")
NO = ("No", "no", " No", " no")

# "yes" or "no", but not as in "no-one", "yes/no" or "yes or no".
_YES_OR_NO = r"(yes|no)\b(?![-/]\w|,? (?:or|no or)\b)"
# The word must stand alone, unlike the "no" in "no idea". So it must be followed by the end of a
# line, by punctuation, or by a word that starts a new clause, as in "No it is not".
_STANDS_ALONE = r"(?=\s*$|\s*[^\w\s]| (?:it|the|this|that|there|because|false)\b)"
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
# The places in which to look for a reply's yes or no, in order. Group 1 of each is that word.
_ANSWER_PATTERNS = (
    # The last stated answer, as in "The answer is no." or "\boxed{No}".
    re.compile(
        rf"\A.*(?:\banswer(?: is)?|\\boxed(?:{{\\text)?)\W+{_YES_OR_NO}{_STANDS_ALONE}", _FLAGS
    ),
    # The first word, as in "Yes, it is."
    re.compile(rf"\A\W*{_YES_OR_NO}{_STANDS_ALONE}", _FLAGS),
    # The last word, if it is a sentence of its own, as in "Bats can see. No."
    re.compile(rf"(?:^|[.!?:]\s)\W*{_YES_OR_NO}\W*\Z", _FLAGS),
)


@dataclass(frozen=True)
class Prompt:
    """A request to a language model.

    Attributes:
        request: The text to reply to.
        instruction: What the model is to do, which comes before everything else.
        examples: Few-shot (request, reply) pairs.
        max_tokens: The most tokens that the reply may have.
        sentences: A local model stops after this many sentences.
        reasoning: Whether a model on a server gets a long token limit at once, with room to think
            before it answers. Otherwise it gets that only after a reply has been cut off.
    """

    request: str
    instruction: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    max_tokens: int = 8
    sentences: int | None = None
    reasoning: bool = False

    @property
    def messages(self) -> list[dict[str, str]]:
        """The prompt as a chat.

        The instruction opens the first user message, because some models refuse a system message.
        """
        messages = []
        for request, reply in self.examples:
            messages.append({"role": "user", "content": request})
            messages.append({"role": "assistant", "content": reply})
        messages.append({"role": "user", "content": self.request})
        messages[0]["content"] = f"{self.instruction}\n\n{messages[0]['content']}".lstrip()
        return messages

    @property
    def text(self) -> str:
        """The prompt as plain text, for a model that has no chat format."""
        examples = [f"{request} {reply}" for request, reply in self.examples]
        paragraphs = [self.instruction, *examples, self.request]
        return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


@dataclass(frozen=True)
class Reply:
    """What a language model wrote.

    Attributes:
        text: The reply.
        tokens: The number of tokens in the prompt and the reply together.
        cut: Whether the reply was cut off at the token limit.
        p_yes: For a yes/no prompt, the probability of yes. It is None if the model said neither.
    """

    text: str
    tokens: int
    cut: bool = False
    p_yes: float | None = None


class LanguageModel(Protocol):
    """A model that writes text, be it local or on a server."""

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        """Yield the reply as it grows, at least once."""

    def decide(self, prompt: Prompt) -> Reply:
        """Answer a yes/no prompt, with `p_yes` filled in."""


class Stance(NamedTuple):
    """The probabilities that a text supports and contradicts a statement. The rest is neutral."""

    supports: float
    contradicts: float


Span = tuple[int, int]  # Where something is in a text, as its start and end in characters.


class Premise(NamedTuple):
    """Evidence as one text. `units` says where each of its sentences, items or cells is."""

    text: str
    units: tuple[Span, ...]


class Verification(NamedTuple):
    """What the verifier makes of a message or a statement, given a premise.

    Attributes:
        stance: Whether the premise supports or contradicts what the text takes for granted.
        false_words: The words of the text that are false, if any are.
        decides: For each unit of the premise, the probability that it is the reason for the stance.
        answers: For each unit, the probability that it answers what the text asks.
    """

    stance: Stance
    false_words: Span
    decides: tuple[float, ...]
    answers: tuple[float, ...]


def said_yes(text: str) -> bool | None:
    """Return True for a plain yes, False for a plain no, and None for "Not sure" or "No idea"."""
    for pattern in _ANSWER_PATTERNS:
        match = pattern.search(text)
        if match:
            return match[1].lower() == "yes"
    return None


def share_of_yes(yes: float, no: float) -> float | None:
    """Return P(yes | yes or no), given the probabilities that a reply starts with each word.

    It is None if the reply would more likely start with some other word.
    """
    if yes + no >= 0.5:
        return yes / (yes + no)
    return None


def first_sentences(text: str, count: int | None) -> str | None:
    """Return the first `count` sentences of a reply that is still being written.

    They are known to be complete only when a further sentence has begun. Until then, and if `count`
    is None, this returns None.
    """
    import sentencex

    if not count:
        return None
    sentences = sentencex.segment("en", text)
    if len(sentences) <= count:
        return None
    return "".join(sentences[:count]).strip()
