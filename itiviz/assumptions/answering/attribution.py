"""Telling what a reply says from what its question says.

The decomposer reads both, since "It is free" needs the question. It can then write the question's
own assumptions as the reply's claims, so a second model vets each of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from itiviz.assumptions import prompts
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.validator import Validator
from itiviz.core import settings
from itiviz.models.clients.calls import Caller
from itiviz.models.handles import is_served

_EMPTY_REPLY = "I don't know."
_REFUSALS = (
    "The speaker does not have the information.",
    "The speaker declines to answer the question.",
    "The speaker cannot answer.",
    "The speaker did not understand.",
    "The documents or the context do not give the answer.",
    "No information about it was found.",
)
_COURTESIES = ("This is a greeting, thanks or a good wish.", "You should ask someone else.")
_STATEMENT = "The speaker states a fact or a rule."
_POSSIBLE, _LIKELY, _SURE, _CERTAIN = 0.33, 0.5, 0.8, 0.95
_QUESTION_CHARACTERS = 600  # Its end, which leaves the model room for the reply.


class Attribution(Protocol):
    def says(self, sentences: Sequence[str], claim: str) -> bool:
        """Whether these sentences of the reply make the claim."""

    def is_statement(self, sentence: str) -> bool:
        """Whether it says something that could be false, unlike a refusal or a greeting."""


def attribution(case: Case) -> Attribution:
    if case.validator.is_entailment:
        return ByEntailment(case.question[-_QUESTION_CHARACTERS:], case.validator)
    if is_served(case.decomposer.name):
        return ByPrompt(case.question, case.decomposer.name, case.caller)
    model = Validator(settings.ENTAILMENT_MODEL, case.caller)
    return ByEntailment(case.question[-_QUESTION_CHARACTERS:], model)


@dataclass(frozen=True)
class ByEntailment:
    """The control is an empty reply: what follows even then comes from the question."""

    question: str
    model: Validator

    def says(self, sentences: Sequence[str], claim: str) -> bool:
        if self._entails(f"{self.question} {_EMPTY_REPLY}", claim):
            own_words = " ".join(each for each in sentences if not self._is_aside(each))
            return bool(own_words) and self._entails(own_words, claim, _SURE)
        reply = " ".join(sentences)
        follows = self._entails(f"{self.question} {reply}", claim)
        if not (follows or self._entails(reply, claim, _SURE)):
            return False
        return not (self._is_aside(claim) and any(map(self._is_aside, sentences)))

    def is_statement(self, sentence: str) -> bool:
        states = self.model.stance(sentence, _STATEMENT).supports
        if states > _CERTAIN:  # Even if it opens with a courtesy.
            return not self._is_refusal(sentence)
        return states > _POSSIBLE and not self._is_aside(sentence)

    def _is_aside(self, text: str) -> bool:
        """A question, a refusal or a courtesy. It may repeat the question's words."""
        if text.endswith("?") or self._is_refusal(text):
            return True
        return any(self._entails(text, courtesy) for courtesy in _COURTESIES)

    def _is_refusal(self, text: str) -> bool:
        return any(self._entails(text, refusal) for refusal in _REFUSALS)

    def _entails(self, premise: str, statement: str, bar: float = _LIKELY) -> bool:
        return self.model.stance(premise, statement).supports > bar


@dataclass(frozen=True)
class ByPrompt:
    """A served model is asked outright. Only its No counts, so that no claim is lost in doubt."""

    question: str
    model: str
    caller: Caller

    def says(self, sentences: Sequence[str], claim: str) -> bool:
        prompt = prompts.attribution(self.question, " ".join(sentences), claim)
        return _is_not_no(self.caller.p_yes(self.model, prompt))

    def is_statement(self, sentence: str) -> bool:
        return _is_not_no(self.caller.p_yes(self.model, prompts.is_statement(sentence)))


def _is_not_no(p_yes: float | None) -> bool:
    return p_yes is None or p_yes > _LIKELY
