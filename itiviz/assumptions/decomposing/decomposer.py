"""From a question to its assumptions, and from a reply to its claims."""

from collections.abc import Iterator
from dataclasses import dataclass

from itiviz.assumptions.decomposing import prompted, tuned
from itiviz.assumptions.decomposing.marks import roots
from itiviz.assumptions.decomposing.notation import Line
from itiviz.models.clients.calls import Caller

TUNED = "tuned"
_LOST = ("rejected", "unread")


@dataclass(frozen=True)
class Decomposer:
    """`name` is "tuned", for the adapter in the package, or a language model to prompt."""

    name: str
    caller: Caller

    def lines(self, question: str, *, implicit: bool = False) -> Iterator[Line]:
        """Each as soon as it is known. There may be none. `implicit` insists on such a line."""
        if self.name == TUNED:
            return tuned.lines(self.caller, question, implicit=implicit)
        return prompted.lines(self.caller, self.name, question)

    @property
    def piece_characters(self) -> int:
        """How much of a reply it can split at once."""
        return tuned.PIECE_CHARACTERS if self.name == TUNED else prompted.PIECE_CHARACTERS

    def claims(self, question: str, reply: str) -> list[str]:
        """Of one piece of a reply. They may include what only the question says."""
        if self.name == TUNED:
            return tuned.claims(self.caller, question, reply)
        return prompted.claims(self.caller, self.name, question, reply)

    def left_out(self, question: str) -> list[str]:
        """What `statement` lacks. A prompted one is written whole."""
        lines = self.lines(question) if self.name == TUNED else ()
        return [line.text for line in lines if line.role in _LOST]

    def statement(self, question: str) -> str:
        """All that the question states. It is the question itself where there is no such thing."""
        if self.name != TUNED:
            return prompted.statement(self.caller, self.name, question)
        found = [line for line in self.lines(question) if line.role not in _LOST]
        if not found:
            return question
        first, *rest = sorted(found, key=lambda line: line.role != "whole")
        stated = first.text
        for line in rest:
            if line.role != "implicit" and roots(line.text) - roots(stated):
                stated = f"{stated} {line.text}"
        return stated
