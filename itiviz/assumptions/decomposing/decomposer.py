"""The decomposer: the model that lists a question's assumptions, or a reply's claims.

There are two kinds behind one interface. The built-in one, in `tuned.py`, is a small model with a
LoRA adapter. Any other language model is prompted, in `prompted.py`. Both give `Line`s, which are
statements with a role:

- "explicit" and "implicit" are assumptions that the question states, and that go unsaid.
- "asked" is what a yes/no question asks, and "whole" is all that a question claims, in one line.
- "rejected" is a line that strays from the question, and "unread" is text that gave no line.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from itiviz.assumptions.decomposing import prompted, tuned
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.decomposing.overlap import lemmas
from itiviz.models.clients.calls import Caller

TUNED = "tuned"
_UNUSABLE_ROLES = ("rejected", "unread")


@dataclass(frozen=True)
class Decomposer:
    """`name` is "tuned" for the built-in decomposer, or else a language model to prompt.

    `caller` runs the models and caches the calls.
    """

    name: str
    caller: Caller

    def decompose(self, question: str, *, force_implicit: bool = False) -> Iterator[Line]:
        """Yield each of the question's statements as soon as it is written. There may be none.

        With `force_implicit`, the built-in decomposer must offer an assumption that goes unsaid.
        """
        if self.name == TUNED:
            return tuned.decompose(self.caller, question, force_implicit=force_implicit)
        return prompted.decompose(self.caller, self.name, question)

    @property
    def piece_characters(self) -> int:
        """How many characters of a reply it can split at once."""
        return tuned.PIECE_CHARACTERS if self.name == TUNED else prompted.PIECE_CHARACTERS

    def claims(self, question: str, reply: str) -> list[str]:
        """List the claims in one piece of a reply. They may include what only the question says."""
        if self.name == TUNED:
            return tuned.claims(self.caller, question, reply)
        return prompted.claims(self.caller, self.name, question, reply)

    def statement(self, question: str) -> str:
        """Rewrite the question as a statement. If it states nothing, return it unchanged."""
        if self.name != TUNED:
            return prompted.statement(self.caller, self.name, question)

        # Start from the whole claim, if there is one, and append each line that adds words to it.
        lines = [line for line in self.decompose(question) if line.role not in _UNUSABLE_ROLES]
        if not lines:
            return question
        lines.sort(key=lambda line: line.role != "whole")
        statement = lines[0].text
        for line in lines[1:]:
            adds_words = lemmas(line.text) - lemmas(statement)
            if adds_words and line.role != "implicit":
                statement = f"{statement} {line.text}"
        return statement

    def left_out_of_statement(self, question: str) -> list[str]:
        """List the rejected and unread texts, which `statement` leaves out.

        There are none for a prompted model, since that writes the statement in one go.
        """
        if self.name != TUNED:
            return []
        return [line.text for line in self.decompose(question) if line.role in _UNUSABLE_ROLES]
