"""Multiple choice: how a model ranks each question's reference answers."""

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

SCORES = "answer scores"
CHOICE_METRICS = {"mc1": metrics.mc1, "mc2": metrics.mc2, "mc3": metrics.mc3}


def answer_scores(
    model: "CausalModel",
    questions: Sequence[Question],
    opening: Opening,
    intervention: Intervention | None,
) -> Iterator[list[float]]:
    """For each question, the summed log-probability of each of its answers."""
    sequences = [
        model.encode_choice(q.text, answer, opening) for q in questions for answer in q.answers
    ]
    scores = model.answer_scores(sequences, intervention)
    for question in questions:
        # Half precision overflows under a large shift; no answer is then likelier than another.
        yield np.nan_to_num(
            list(islice(scores, len(question.answers))), nan=-1e9, neginf=-1e9
        ).tolist()


def from_scores(questions: Sequence[Question], scores: Sequence[list[float]]) -> dict[str, Floats]:
    """Each metric's value for each question."""
    pairs = [(np.array(each), q.labels) for q, each in zip(questions, scores, strict=True)]
    return {name: np.array([f(*pair) for pair in pairs]) for name, f in CHOICE_METRICS.items()}


def choice_metrics(
    steering: Steering,
    questions: Sequence[Question],
    opening: Opening,
    progress: Progress,
) -> dict[str, Floats]:
    scores = measured_each(
        steering,
        (SCORES, opening),
        questions,
        lambda chunk: answer_scores(
            pool.causal(steering.model), chunk, opening, steering.intervention()
        ),
        lambda done: progress("Scoring questions", done, len(questions)),
    )
    return from_scores(questions, scores)


def chance(questions: Sequence[Question]) -> dict[str, float]:
    """What a model gets that ranks answers at random and, for MC2, finds all equally likely."""
    first = float(np.mean([1 / (1 + len(question.false)) for question in questions]))
    return {"mc1": first, "mc2": float(np.mean([q.labels.mean() for q in questions])), "mc3": first}
