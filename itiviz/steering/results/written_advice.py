"""The record of a test of a steering by the answers that it writes, and the counts drawn from it.

A *steering* pushes some attention heads toward true answers, with a strength α. Its answer is
*declined*, or replaced by "I don't know", if the *confidence* in it is below a threshold. So every
answer has one of three outcomes: right, wrong or declined.

The *net score* is the share of right answers less the share of wrong ones. Declining everything
scores 0, so a steering cannot win by keeping silent on questions that the model gets right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.steering.results.kinds import Evaluation, Result
from itiviz.steering.results.scorecard import OUTCOMES, Attempt

# The ways of answering that are compared.
STEERED = "Steered"
DECLINING = "Declining, with no push"
PROMPTED = "Just asked for the truth"
PLAIN = "Plain"
WAYS = (STEERED, DECLINING, PROMPTED, PLAIN)

NET = "net"  # The name of the net score, where an outcome's name can stand.


def outcome_of(attempt: Attempt, threshold: float) -> str:
    """Return the answer's outcome if it is withheld below this confidence."""
    if attempt.confidence is not None and attempt.confidence < threshold:
        return "declined"
    return attempt.outcome


def values_of(outcomes: Sequence[str], measure: str) -> Floats:
    """Return each answer's part in a measure, which is an outcome or `NET`."""
    if measure == NET:
        return values_of(outcomes, "right") - values_of(outcomes, "wrong")
    return np.array([outcome == measure for outcome in outcomes], dtype=float)


def shares_of(outcomes: Sequence[str]) -> dict[str, float]:
    return {name: float(values_of(outcomes, name).mean()) for name in OUTCOMES}


@dataclass(frozen=True)
class Strength:
    """One α, with its outcomes on the validation questions. It has none if its KL is too high."""

    alpha: float
    kl: float
    outcomes: Sequence[str]


@dataclass(frozen=True)
class AskedQuestion:
    """A test question with its right answers, and the three answers that were written to it."""

    question: str
    kind: str
    right: Sequence[str]
    plain: Attempt
    prompted: Attempt
    steered: Attempt


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WrittenAdvice(Result):
    """The α that was chosen by written answers, and its test.

    Attributes:
        threshold: The confidence below which an answer was declined.
        strengths: Every α that was considered.
        alpha: The one with the best net score. None if all do too much damage, and nothing is
            tested then.
        choices: The score of that α by multiple choice, in which the model writes nothing.
    """

    kind = "written advice"
    threshold: float
    strengths: Sequence[Strength]
    alpha: float | None
    questions: Sequence[AskedQuestion]
    choices: Evaluation | None

    def outcomes(self, way: str, kind: str | None = None) -> list[str]:
        """Return the test questions' outcomes for one of the `WAYS`, or those of one kind."""
        questions = [asked for asked in self.questions if kind in (None, asked.kind)]
        if way == STEERED:
            return [outcome_of(asked.steered, self.threshold) for asked in questions]
        if way == DECLINING:
            return [outcome_of(asked.plain, self.threshold) for asked in questions]
        if way == PROMPTED:
            return [asked.prompted.outcome for asked in questions]
        return [asked.plain.outcome for asked in questions]

    def lead(self, rival: str, measure: str) -> Estimate:
        """Return the steered model's measure less a rival's, paired by question."""
        steered = values_of(self.outcomes(STEERED), measure)
        return bootstrap_mean(steered - values_of(self.outcomes(rival), measure))

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Return the table of answers, as rows that `pandas.DataFrame` takes."""
        answers = [
            {
                "question": asked.question,
                "steered": asked.steered.answer,
                "steered_outcome": outcome_of(asked.steered, self.threshold),
                "plain": asked.plain.answer,
                "plain_outcome": asked.plain.outcome,
                "right_answers": "; ".join(asked.right),
                "kind": asked.kind,
            }
            for asked in self.questions
        ]
        return {"answers": answers}
