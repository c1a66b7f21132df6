"""From a question to its assumptions, and from a reply to its claims."""

from collections.abc import Iterator
from dataclasses import dataclass

from itiviz.assumptions.decomposing import prompted, tuned
from itiviz.assumptions.decomposing.notation import Line
from itiviz.models.clients.calls import Caller

TUNED = "tuned"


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

    def claims(self, question: str, reply: str) -> list[str]:
        if self.name == TUNED:
            return tuned.claims(self.caller, question, reply)
        return prompted.claims(self.caller, self.name, question, reply)

    def statement(self, question: str) -> str:
        """The question itself, where no statement can be had."""
        if self.name != TUNED:
            return prompted.statement(self.caller, self.name, question)
        found = sorted(self.lines(question), key=lambda line: line.role != "whole")
        return found[0].text if found else question
