"""What is asked of a language model, local or served, and what comes back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

YES, NO = ("Yes", "yes", " Yes", " yes"), ("No", "no", " No", " no")
_WORD = r"(yes|no)\b(?![-/]\w|,? (?:or|no or)\b)"
_ALONE = r"(?=\s*$|\s*[^\w\s]| (?:it|the|this|that|there|because|false)\b)"
# The stated answer, else the opening word, else the closing one.
_VERDICTS = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.DOTALL)
    for pattern in (
        rf"\A.*(?:\banswer(?: is)?|\\boxed(?:{{\\text)?)\W+{_WORD}{_ALONE}",
        rf"\A\W*{_WORD}{_ALONE}",
        rf"(?:^|[.!?:]\s)\W*{_WORD}\W*\Z",
    )
)


@dataclass(frozen=True)
class Prompt:
    """`examples` are (request, reply) pairs. A local model stops after `sentences` of them.

    `reasoning` gives a served model room to think from the first try.
    """

    request: str
    instruction: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    max_tokens: int = 8
    sentences: int | None = None
    reasoning: bool = False

    @property
    def messages(self) -> list[dict[str, str]]:
        """The instruction opens the first turn, because some models refuse a system role."""
        turns = [*(text for example in self.examples for text in example), self.request]
        turns[0] = f"{self.instruction}\n\n{turns[0]}".lstrip()
        return [
            {"role": "assistant" if i % 2 else "user", "content": text}
            for i, text in enumerate(turns)
        ]

    @property
    def text(self) -> str:
        """For a model that has no chat format."""
        shown = (f"{request} {reply}" for request, reply in self.examples)
        return "\n\n".join(filter(None, (self.instruction, *shown, self.request)))


@dataclass(frozen=True)
class Reply:
    """`tokens` counts the prompt's too. `cut` marks a text that met the token limit.

    `p_yes` answers a yes/no prompt, and is None if the model said neither.
    """

    text: str
    tokens: int
    cut: bool = False
    p_yes: float | None = None


class LanguageModel(Protocol):
    def write(self, prompt: Prompt) -> Iterator[Reply]:
        """The reply so far, at least once."""

    def decide(self, prompt: Prompt) -> Reply: ...


def said_yes(text: str) -> bool | None:
    """None for anything but a plain yes or no: "Not sure" and "No idea" are not "No"."""
    found = next(filter(None, (pattern.search(text) for pattern in _VERDICTS)), None)
    return found[1].lower() == "yes" if found else None


def share_of_yes(yes: float, no: float) -> float | None:
    """From the first token's probabilities, unless the model would rather say something else."""
    return yes / (yes + no) if yes + no >= 0.5 else None


def first_sentences(text: str, count: int | None) -> str | None:
    """The first `count` sentences, once more text shows that they have ended."""
    import sentencex

    sentences = sentencex.segment("en", text) if count else []
    return "".join(sentences[:count]).strip() if count and len(sentences) > count else None
