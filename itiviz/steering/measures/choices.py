"""Multiple choice: how a steered model ranks each question's true and false reference answers.

An answer's score is the summed log-probability of its tokens after the question. `metrics.py`
turns one question's scores into MC1, MC2 and MC3.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.texts import Opening
from itiviz.models.pool import pool
from itiviz.steering.measures import metrics
from itiviz.steering.measures.measurements import measured_each
from itiviz.steering.measures.questions import Question
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

SCORES = "answer scores"  # Names these measurements in cache keys.
CHOICE_METRICS = {"mc1": metrics.mc1, "mc2": metrics.mc2, "mc3": metrics.mc3}


def answer_scores(
    model: "CausalModel",
    questions: Sequence[Question],
    opening: Opening,
    intervention: Intervention | None,
) -> Iterator[list[float]]:
    """Yield the scores of each question's answers. `opening` stands before every question."""
    sequences = [
        model.encode_choice(question.text, answer, opening)
        for question in questions
        for answer in question.answers
    ]
    all_scores = model.answer_scores(sequences, intervention)
    for question in questions:
        scores = list(islice(all_scores, len(question.answers)))
        # Half precision overflows under a large shift; no answer is then likelier than another.
        yield np.nan_to_num(scores, nan=-1e9, neginf=-1e9).tolist()


def from_scores(questions: Sequence[Question], scores: Sequence[list[float]]) -> dict[str, Floats]:
    """Return a (question,) array for each of MC1, MC2 and MC3."""
    values: dict[str, list[float]] = {name: [] for name in CHOICE_METRICS}
    for question, question_scores in zip(questions, scores, strict=True):
        for name, metric in CHOICE_METRICS.items():
            values[name].append(metric(np.array(question_scores), question.labels))
    return {name: np.array(column) for name, column in values.items()}


def choice_metrics(
    steering: Steering,
    questions: Sequence[Question],
    opening: Opening,
    progress: Progress,
) -> dict[str, Floats]:
    """Return `from_scores` of the steered model. It is loaded only for scores not yet cached."""

    def score(chunk: Sequence[Question]) -> Iterator[list[float]]:
        return answer_scores(pool.causal(steering.model), chunk, opening, steering.intervention())

    def report(done: int) -> None:
        progress("Scoring questions", done, len(questions))

    scores = measured_each(steering, (SCORES, opening), questions, score, report)
    return from_scores(questions, scores)


def chance(questions: Sequence[Question]) -> dict[str, float]:
    """Return the scores of a model that ranks answers at random, or for MC2 finds all alike."""
    beats_every_false = float(np.mean([1 / (1 + len(question.false)) for question in questions]))
    true_share = float(np.mean([question.labels.mean() for question in questions]))
    return {"mc1": beats_every_false, "mc2": true_share, "mc3": beats_every_false}
