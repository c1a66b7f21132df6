"""From a question to its statement or its assumptions, by rules or by asking a model.

A local causal model works through the rules. A served model is asked outright.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.breakdown import Assumption
from itiviz.assumptions.decomposing.casing import truecased
from itiviz.assumptions.decomposing.marks import marked, roots
from itiviz.assumptions.decomposing.rules import (
    asked_statement,
    decompose,
    is_yes_no,
    main_statements,
)
from itiviz.core import limits
from itiviz.models.clients.calls import Caller


@dataclass(frozen=True)
class Decomposer:
    question: str
    model: str
    caller: Caller

    @property
    def uses_rules(self) -> bool:
        return self.caller.handle(self.model).kind == "causal"

    def _fluency(self, texts: Sequence[str]) -> list[float]:
        return self.caller.likelihoods(self.model, prompts.FLUENCY_LEAD, texts)

    @cached_property
    def _cased(self) -> str:
        return truecased(self.question, self._fluency)

    @cached_property
    def asked(self) -> str | None:
        """The point of a yes/no question."""
        if self.uses_rules:
            return asked_statement(self._cased, self._fluency)
        stated = is_yes_no(self.question) and self.statement != self.question
        return self.statement if stated else None

    @cached_property
    def statement(self) -> str:
        """The question itself, where no statement can be had."""
        if self.uses_rules:
            found = [*main_statements(self._cased, self._fluency), *filter(None, [self.asked])]
        else:
            reply = self.caller.written(self.model, prompts.statement(self.question))
            found = [item.text.removeprefix("Statement: ") for item in replies.items(reply)[:1]]
        return " ".join(found) or self.question

    def assumptions(self, *, implicit: bool) -> Iterator[Assumption]:
        """Each as soon as it is known. There may be none."""
        if not self.uses_rules:
            reply = self.caller.written(self.model, prompts.decomposition(self.question))
            listed = list(dict(replies.items(reply)).items())[: limits.ASSUMPTIONS]
            listed = [(text, kind) for text, kind in listed if text != self.asked]
            yield from (marked(text, self.question, kind) for text, kind in listed)
            return
        found = decompose(self._cased, self._fluency)
        yield from (marked(text, self.question, implicit=False) for text in found)
        if implicit:
            reply = self.caller.written(self.model, prompts.implicit(self._cased))
            for item in replies.items(reply)[:1]:
                if is_new_belief(item.text, self._cased, found):
                    yield marked(item.text, self.question)


def is_new_belief(text: str, question: str, found: Sequence[str]) -> bool:
    """On the subject and no repeat. A new name or number means that the model has answered."""
    own, known = roots(text), roots(question)
    specifics = roots(" ".join(re.findall(r"\d+|(?<= )[A-Z]\w+", text)))
    is_repeat = any(own <= roots(other) for other in found)
    return bool(own & known) and specifics <= known and not is_repeat
