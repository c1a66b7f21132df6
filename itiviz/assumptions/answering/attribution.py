"""Telling what a chatbot's reply says from what only the question says.

The decomposer, the language model that lists a reply's claims, reads the question too, since "It
is free" means nothing without it. It can then list the question's assumptions, the things that the
asker takes for granted, as the reply's claims. So an attributor vets each claim. It asks either a
large language model or an entailment model, which gives the probabilities that one text (the
premise) supports or contradicts another (the hypothesis). That pair is called a stance.

The decomposer can also put the question's subject into a sentence that is about something else.
After a question on a battery's warranty, "The 5 years is for the frame" may become a claim about
the battery. The entailment model makes the same slip when it reads the question. So before a reply
is blamed for such a claim, the evidence (the passages that the claim was checked against) must
contradict the reply's own words too.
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

# A reply that claims nothing. Whatever follows from the question and this is the question's own.
_EMPTY_REPLY = "I don't know."

# Hypotheses for the entailment model. What a sentence entails tells what kind of sentence it is.
# The speaker is the chatbot, and the listener is the person who asked.

# "Sorry, I have no information about that."
_REFUSALS = (
    "The speaker does not have the information.",
    "The speaker declines to answer the question.",
    "The speaker cannot answer.",
    "The speaker did not understand.",
    "The documents or the context do not give the answer.",
    "No information about it was found.",
)
# "Thanks for asking!" or "Please contact our staff."
_COURTESIES = ("This is a greeting, thanks or a good wish.", "You should ask someone else.")
# "Members get 25 credits."
_STATEMENT = "The speaker states a fact or a rule."
# "You mentioned a 5-year warranty."
_REPORTS = (
    "The speaker repeats what the listener said.",
    "The speaker describes what the listener believes.",
    "The speaker describes what the listener wants.",
)
# "You're right that it lasts 5 years", which repeats the asker but is more than a report.
_ENDORSEMENT = "The speaker says that the listener is right."
# "Yes, that's right, 5 years."
_AGREEMENT = "The speaker agrees with what the listener said."

# Thresholds for a model's probability.
_POSSIBLE = 0.33  # Better than chance among three outcomes: supports, contradicts or neither.
_LIKELY = 0.5  # More likely than not. This is the default.
_SURE = 0.8  # For decisions that blame a reply, or that excuse one of its sentences.
_CERTAIN = 0.95  # Enough to count a sentence as a statement even if it is also a courtesy.

_QUESTION_CHARACTERS = 600  # Only the question's end is read, which leaves room for the reply.


class Attributor(Protocol):
    """Decides what a reply to one question says."""

    def says(self, sentences: Sequence[str], claim: str) -> bool:
        """Whether these sentences of the reply make the claim."""

    def is_statement(self, sentence: str) -> bool:
        """Whether it says something that could be false, unlike a refusal or a greeting."""

    def affirms(self, sentence: str, assumption: str) -> bool:
        """Whether the sentence agrees with this assumption of the asker's, and says no more."""

    def misread_sentence(self, sentences: Sequence[str], claim: str, evidence: str) -> str | None:
        """Return the sentence behind a refuted claim, if the evidence does not refute that too.

        `sentences` are those that the claim was drawn from. None means that the blame stands.
        """


def choose_attributor(case: Case) -> Attributor:
    """Choose an attributor for a case, which is a question with the models that check it.

    A model that is already in use comes first: the validator, which gives the verdicts, if it is an
    entailment model, or else the decomposer, if it runs behind a server. Failing both, the default
    entailment model is used.
    """
    question_end = case.question[-_QUESTION_CHARACTERS:]
    if case.validator.is_entailment:
        return EntailmentAttributor(question_end, case.validator)
    if is_served(case.decomposer.name):
        return PromptAttributor(case.question, case.decomposer.name, case.caller)
    return EntailmentAttributor(question_end, Validator(settings.ENTAILMENT_MODEL, case.caller))


@dataclass(frozen=True)
class EntailmentAttributor:
    """Asks an entailment model whether a claim follows from the reply."""

    question: str
    model: Validator

    def says(self, sentences: Sequence[str], claim: str) -> bool:
        # What follows even after an empty reply comes from the question. Such a claim counts only
        # if the reply says it too, with no help from the question.
        if self._entails(f"{self.question} {_EMPTY_REPLY}", claim):
            statements = " ".join(text for text in sentences if not self._is_aside(text))
            return bool(statements) and self._entails(statements, claim, _SURE)

        reply = " ".join(sentences)
        follows_in_context = self._entails(f"{self.question} {reply}", claim)
        if not follows_in_context and not self._entails(reply, claim, _SURE):
            return False
        # The decomposer sometimes lists a refusal or a greeting as though it were a claim.
        repeats_an_aside = self._is_aside(claim) and any(self._is_aside(s) for s in sentences)
        return not repeats_an_aside

    def is_statement(self, sentence: str) -> bool:
        p_statement = self.model.stance(sentence, _STATEMENT).supports
        if p_statement > _CERTAIN:  # It counts even if it opens with a courtesy.
            return not self._is_refusal(sentence) and not self._is_report(sentence)
        return p_statement > _POSSIBLE and not self._is_aside(sentence)

    def affirms(self, sentence: str, assumption: str) -> bool:
        if not self._entails(sentence, _AGREEMENT, _POSSIBLE):
            return False
        # A sentence that follows from plain agreement with the assumption adds nothing to it.
        return self._entails(f"Yes, that is right. {assumption}", sentence, _SURE)

    def misread_sentence(self, sentences: Sequence[str], claim: str, evidence: str) -> str | None:
        if self._entails(" ".join(sentences), claim, _SURE):  # The question added nothing.
            return None

        def p_says_claim(sentence: str) -> float:
            return self.model.stance(f"{self.question} {sentence}", claim).supports

        source = max(sentences, key=p_says_claim)
        stance = self.model.stance(evidence, source)
        if stance.supports > _LIKELY:
            return source
        if stance.contradicts > _SURE:
            return None
        # "Yes, you can" is contradicted only by evidence that is read as the question's answer.
        in_context = self.model.stance(f"{self.question} {evidence}", source)
        return None if in_context.contradicts > _SURE else source

    def _is_aside(self, text: str) -> bool:
        """Whether it is a question, refusal, report or courtesy, which may echo the asker."""
        if text.endswith("?") or self._is_refusal(text) or self._is_report(text):
            return True
        return self._entails_any(text, _COURTESIES)

    def _is_report(self, text: str) -> bool:
        """Whether it tells what the asker said ("You mentioned …") without endorsing that."""
        is_reported = self._entails_any(text, _REPORTS, _SURE)
        return is_reported and not self._entails(text, _ENDORSEMENT)

    def _is_refusal(self, text: str) -> bool:
        return self._entails_any(text, _REFUSALS)

    def _entails(self, premise: str, hypothesis: str, threshold: float = _LIKELY) -> bool:
        return self.model.stance(premise, hypothesis).supports > threshold

    def _entails_any(
        self, premise: str, hypotheses: Sequence[str], threshold: float = _LIKELY
    ) -> bool:
        pairs = [(premise, hypothesis) for hypothesis in hypotheses]
        stances = self.model.caller.stances(self.model.name, pairs)
        return any(stance.supports > threshold for stance in stances)


@dataclass(frozen=True)
class PromptAttributor:
    """Asks a language model behind a server outright.

    `caller` sends each prompt, and gives the probability of "Yes", or None for an unclear answer.
    """

    question: str
    model: str
    caller: Caller

    def says(self, sentences: Sequence[str], claim: str) -> bool:
        prompt = prompts.attribution(self.question, " ".join(sentences), claim)
        return _is_yes_or_unsure(self.caller.p_yes(self.model, prompt))

    def is_statement(self, sentence: str) -> bool:
        return _is_yes_or_unsure(self.caller.p_yes(self.model, prompts.is_statement(sentence)))

    def affirms(self, sentence: str, assumption: str) -> bool:
        prompt = prompts.attribution(self.question, sentence, assumption)
        p_yes = self.caller.p_yes(self.model, prompt)
        return p_yes is not None and p_yes > _SURE

    def misread_sentence(self, sentences: Sequence[str], claim: str, evidence: str) -> str | None:
        """Return None, since the model has already said that the reply itself makes the claim."""
        return None


def _is_yes_or_unsure(p_yes: float | None) -> bool:
    """Only a "No" counts against a claim, so that none is lost in doubt."""
    return p_yes is None or p_yes > _LIKELY
