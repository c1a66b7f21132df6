"""Measuring how the evidence bears on one statement, as features for a logistic regression.

`decision.py` has the regression. Most features come from the validator, an entailment model. Its
"stance" is a pair of probabilities: that a text supports the statement, and that it contradicts it.

A `Match` is a retrieved sentence with three search scores: its embedding's `cosine` with the
statement's, the share of the statement's words that it has (`coverage`), and a cross-encoder's
logit (`relevance`).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from itiviz.assumptions.deciding.blanks import Substitution, find_substitution
from itiviz.assumptions.deciding.validator import Validator
from itiviz.evidence.premises import has_negation, literal_statement
from itiviz.evidence.ranking import Match, evidence_text
from itiviz.models.clients.messages import Stance

_CLEAR_SUPPORT = 0.9
_SENTENCES_JUDGED_ALONE = 2
_LOG_EPSILON = 1e-3  # Keeps the logarithm of a zero probability finite.


@dataclass(frozen=True)
class Signals:
    """What the models make of a statement's evidence. Each model call is made on first use.

    Attributes:
        statement: The text to judge.
        matches: Its retrieved sentences, the best first.
        validator: The model that judges.
        single_stances: The stance of each sentence that has been judged alone so far.
    """

    statement: str
    matches: Sequence[Match]
    validator: Validator
    single_stances: dict[Match, Stance] = field(default_factory=dict)

    @cached_property
    def joint_stance(self) -> Stance:
        """The stance of all the sentences together.

        They are judged together because a model that is shown one sentence about something else
        often calls it a contradiction.
        """
        return self.validator.stance(evidence_text(self.matches), self.statement)

    @cached_property
    def substitution(self) -> Substitution | None:
        """The statement with a name, date or number replaced by the evidence's, if that differs.

        For "It opens at 12pm." that may be "It opens at 9am." Its `supports` is the probability
        that the evidence supports this new statement.
        """
        return find_substitution(self.statement, self.matches, self.validator)

    def single_stance(self, match: Match) -> Stance:
        """Return the stance of one sentence alone."""
        if match not in self.single_stances:
            stance = self.validator.stance(evidence_text([match]), self.statement)
            self.single_stances[match] = stance
        return self.single_stances[match]

    def adds_negation(self, match: Match) -> bool:
        """Whether the sentence has a negation while the statement has none."""
        return has_negation(literal_statement(match.excerpt)) and not has_negation(self.statement)

    def features(self) -> dict[str, float]:
        """Return the features, by the names that their weights are saved under."""
        joint = self.joint_stance
        denial = self._denial()
        best_matches = self.matches[:_SENTENCES_JUDGED_ALONE]

        # Clear support spares the slower model calls, unless a sentence may deny the statement.
        # Text that corrects a myth also explains it, which can make the passage read as support.
        if joint.supports > _CLEAR_SUPPORT and denial < 0.5:
            singles = [joint]
            substitution = None
        else:
            singles = [self.single_stance(match) for match in best_matches]
            substitution = self.substitution

        other_name = other_value = 0.0
        if substitution and substitution.kind == "name":
            other_name = substitution.supports
        elif substitution:
            other_value = substitution.supports

        return {
            "support": _log(joint.supports),
            "contradiction": _log(joint.contradicts),
            "neutral": _log(1 - (joint.supports + joint.contradicts)),
            "single support": _log(max(stance.supports for stance in singles)),
            "single contradiction": _log(max(stance.contradicts for stance in singles)),
            "denial": denial,
            "negation": float(any(self.adds_negation(match) for match in best_matches)),
            "other name": other_name,
            "other value": other_value,
            "cosine": self.matches[0].cosine,
            "coverage": max(match.coverage for match in self.matches),
            "relevance": max(match.relevance for match in self.matches),
        }

    def _denial(self) -> float:
        """Return the highest probability of contradiction among sentences that deny the statement.

        Such a sentence has all of the statement's words, and adds a negation such as "not".
        """
        denials = [
            match for match in self.matches if match.coverage == 1 and self.adds_negation(match)
        ]
        stances = [self.single_stance(match) for match in denials[:_SENTENCES_JUDGED_ALONE]]
        return max((stance.contradicts for stance in stances), default=0.0)


def _log(probability: float) -> float:
    return math.log(max(probability, 0) + _LOG_EPSILON)
