"""The scorecard: how many of a model's written answers are right, wrong and declined.

A *steering* pushes some attention heads toward true answers. Its answer is a *draft*, which is
withheld if the *confidence* in it is below a threshold. The confidence comes from a probe that
reads the heads and the token probabilities. The scorecard sets that beside two cheaper rivals: a
prompt that tells the model to say when it is unsure, and token probabilities alone.

An `Estimate` is a mean with its 95% interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from itiviz.confidence.grading import Grade
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.stats import Estimate, auroc, auroc_lead, bootstrap_mean
from itiviz.steering.results.kinds import Result
from itiviz.steering.setting import Setting

OUTCOMES = ("right", "wrong", "declined")

# The ways of answering, which are the scorecard's rows.
PLAIN = "Plain"
PROMPTED = "Plain, told to say if unsure"
PUSHED = "Pushed"
BY_TOKENS = "Pushed, declining by token probability"
BY_CONFIDENCE = "Pushed, declining by confidence"


@dataclass(frozen=True)
class Attempt:
    """One written answer and its grade. The confidences are None unless it was read."""

    answer: str
    grade: Grade
    confidence: float | None = None
    token_confidence: float | None = None

    @property
    def outcome(self) -> str:
        """One of `OUTCOMES`. An answer that is not shown to be right counts as wrong."""
        return "wrong" if self.grade == "unclear" else self.grade


@dataclass(frozen=True)
class AnsweredQuestion:
    """A test question, its right answers, and the three answers that were written to it."""

    question: str
    right: tuple[str, ...]
    plain: Attempt
    prompted: Attempt
    draft: Attempt


@dataclass(frozen=True)
class Tally:
    """One way of answering: the share of questions with each outcome, and its paired change."""

    name: str
    shares: dict[str, Estimate]
    change: dict[str, Estimate]  # From the plain model.


@dataclass(frozen=True)
class Separation:
    """How well right drafts are told from wrong ones.

    `confidence` and `tokens` are AUROCs, and `lead` is their paired difference. The calibration
    error is the mean gap between the confidence and the share that is right, over ten equal bins.
    """

    confidence: Estimate
    tokens: Estimate
    lead: Estimate
    calibration_error: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scorecard(Result):
    """The outcomes of `n` test questions.

    Attributes:
        threshold: The confidence below which a draft was withheld. None if the model has no probe.
        error_rate: The share of wrong answers for which that was picked on validation questions,
            or None if it was not picked so.
        separation: None without a probe, or unless some drafts are right and some wrong.
    """

    kind = "answers"
    setting: Setting
    n: int
    threshold: float | None
    error_rate: float | None
    rows: list[Tally]
    separation: Separation | None
    questions: Sequence[AnsweredQuestion]
    warnings: Sequence[str]

    def row(self, name: str) -> Tally:
        return next(row for row in self.rows if row.name == name)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Return its tables by name, as rows that `pandas.DataFrame` takes."""
        outcomes = []
        for row in self.rows:
            cells: dict[str, Any] = {"answering": row.name}
            for outcome, share in row.shares.items():
                cells |= {outcome: share.mean, f"{outcome}_low": share.low}
                cells[f"{outcome}_high"] = share.high
            outcomes.append(cells)
        answers = [
            {
                "question": question.question,
                "right_answers": "; ".join(question.right),
                "draft": question.draft.answer,
                "draft_grade": question.draft.grade,
                "confidence": question.draft.confidence,
                "plain": question.plain.answer,
                "plain_grade": question.plain.grade,
                "prompted": question.prompted.answer,
                "prompted_grade": question.prompted.grade,
            }
            for question in self.questions
        ]
        return {"outcomes": outcomes, "answers": answers}


class Drafts(NamedTuple):
    """The drafts that are right or wrong, and so could be withheld, of `total` questions."""

    is_right: Booleans
    confidence: Floats
    token_confidence: Floats
    total: int

    @staticmethod
    def of(drafts: Sequence[Attempt]) -> "Drafts":
        given = [draft for draft in drafts if draft.outcome != "declined"]
        return Drafts(
            is_right=np.array([draft.outcome == "right" for draft in given], dtype=bool),
            confidence=np.array([draft.confidence for draft in given], dtype=float),
            token_confidence=np.array([draft.token_confidence for draft in given], dtype=float),
            total=len(drafts),
        )

    def curve(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each useful threshold on `scores`, highest first, with what it lets through.

        That is the share of all the questions that are then answered rightly, and wrongly.
        """
        thresholds = np.unique(scores)[::-1]
        order = np.argsort(-scores)
        given = np.searchsorted(-scores[order], -thresholds, side="right")
        right = self.is_right[order].cumsum()[given - 1]
        return thresholds, right / self.total, (given - right) / self.total


def threshold_for(drafts: Sequence[Attempt], error_rate: float) -> float:
    """Return the lowest threshold that answers at most this share of all questions wrongly."""
    given = Drafts.of(drafts)
    thresholds, _, wrong = given.curve(given.confidence)
    if not len(wrong) or wrong[-1] <= error_rate:
        return 0.0
    allowed = thresholds[wrong <= error_rate]
    if not len(allowed):
        return 1.0
    # It is rounded up to a whole percent, at which it can be shown and set exactly.
    return min(float(np.ceil(100 * allowed[-1])) / 100, 1.0)


def tallies(questions: Sequence[AnsweredQuestion], threshold: float | None) -> list[Tally]:
    """Count the outcomes of each way of answering.

    Token probability withholds exactly as many drafts as the confidence does, so that the two
    differ only in which.
    """
    drafts = [question.draft for question in questions]
    outcomes = {
        PLAIN: [question.plain.outcome for question in questions],
        PROMPTED: [question.prompted.outcome for question in questions],
        PUSHED: [draft.outcome for draft in drafts],
    }
    if threshold is not None:
        given = Drafts.of(drafts)
        is_withheld = given.confidence < threshold
        token_rank = given.token_confidence.argsort(kind="stable").argsort()
        outcomes[BY_TOKENS] = _withholding(drafts, token_rank < is_withheld.sum())
        outcomes[BY_CONFIDENCE] = _withholding(drafts, is_withheld)

    plain = np.array(outcomes[PLAIN])
    rows = []
    for name, values in outcomes.items():
        shares, change = {}, {}
        for outcome in OUTCOMES:
            has_outcome = (np.array(values) == outcome).astype(float)
            shares[outcome] = bootstrap_mean(has_outcome)
            change[outcome] = bootstrap_mean(has_outcome - (plain == outcome))
        rows.append(Tally(name, shares, change))
    return rows


def _withholding(drafts: Sequence[Attempt], is_withheld: Booleans) -> list[str]:
    """Return the drafts' outcomes. `is_withheld` covers those that do not decline by themselves."""
    outcomes = [draft.outcome for draft in drafts]
    given = np.flatnonzero(np.array(outcomes) != "declined")
    for index in given[is_withheld]:
        outcomes[index] = "declined"
    return outcomes


def separation(drafts: Sequence[Attempt]) -> Separation | None:
    given = Drafts.of(drafts)
    if len(set(given.is_right)) < 2:
        return None
    each_alone = np.arange(len(given.is_right))  # No two drafts share a question.
    return Separation(
        confidence=auroc(given.confidence, given.is_right, each_alone),
        tokens=auroc(given.token_confidence, given.is_right, each_alone),
        lead=auroc_lead(given.confidence, given.token_confidence, given.is_right),
        calibration_error=calibration_error(given.confidence, given.is_right),
    )


def calibration_error(confidence: Floats, is_right: Booleans) -> float:
    """Return the expected calibration error over ten bins of equal width."""
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, weights=confidence - is_right)).sum() / len(bins))
