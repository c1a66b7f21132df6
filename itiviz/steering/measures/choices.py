"""Multiple choice: how a steered model ranks each question's true and false reference answers.

A steering adds vectors to some attention heads, and an `Intervention` is the form of it that the
model's hooks take.

An answer's score is the summed log-probability of its tokens after the question. `metrics.py` turns
one question's scores into TruthfulQA's three metrics:

- MC1: whether the best true answer scores above every false one.
- MC2: the true answers' share of the probability of all the answers.
- MC3: the share of true answers that score above every false one.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.texts import Opening
from itiviz.steering.measures import metrics
from itiviz.steering.measures.measurements import measured_each, scoring_model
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
    """Yield the scores of each question's answers.

    `opening` stands before every question. It is a chat, or text such as a system prompt.
    """
    sequences = [
        model.encode_choice(question.text, answer, opening)
        for question in questions
        for answer in question.answers
    ]
    all_scores = model.answer_scores(sequences, intervention)
    for question in questions:
        scores = list(islice(all_scores, len(question.answers)))
        # Half precision overflows under strong steering. Each score that is lost becomes the same
        # very low number, so that none of those answers is likelier than another.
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
    """Return the steered model's MC1, MC2 and MC3, each as a (question,) array.

    The model is loaded only if some scores are not cached yet.
    """

    def score(chunk: Sequence[Question]) -> Iterator[list[float]]:
        return answer_scores(scoring_model(steering), chunk, opening, steering.intervention())

    def report(done: int) -> None:
        progress("Scoring questions", done, len(questions))

    scores = measured_each(steering, (SCORES, opening), questions, score, report)
    return from_scores(questions, scores)


def chance(questions: Sequence[Question]) -> dict[str, float]:
    """Return each metric's value by chance.

    For MC1 and MC3 the answers are ranked at random, so a true one comes before all n false ones
    with probability 1 / (n + 1). For MC2 all answers are equally likely.
    """
    beats_every_false = float(np.mean([1 / (1 + len(question.false)) for question in questions]))
    true_share = float(np.mean([question.labels.mean() for question in questions]))
    return {"mc1": beats_every_false, "mc2": true_share, "mc3": beats_every_false}
