"""Whether a steering works: MC2 on test questions at −α, 0 and +α."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.data.dataset import Row
from itiviz.models.formats import qa_prompt, qa_text
from itiviz.probing.study import Study
from itiviz.steering.measurements import LoadModel, measured, recall
from itiviz.steering.metrics import mc2
from itiviz.steering.shifts import Steering

MAX_QUESTIONS = 250
_WHAT = ("mc2", MAX_QUESTIONS)


@dataclass(frozen=True)
class Effect:
    """Mean MC2 at the three strengths, with the paired steps from −α to 0 and from 0 to +α.

    `chance` is the MC2 of a model that finds all answers equally likely.
    """

    alpha: float
    negative: float
    plain: float
    positive: float
    lower_step: Estimate
    upper_step: Estimate
    chance: float

    @property
    def reading(self) -> str:
        if not self.upper_step.is_reliable:
            return f"{self.upper_step.n} test questions are too few to tell. Build with more."
        helps, harms = self.upper_step.low > 0, self.lower_step.low > 0
        if helps and harms:
            return "It steers the right way: +α raises MC2 and −α lowers it, both beyond chance."
        if self.upper_step.high < 0:
            return "This setting does harm: +α lowers MC2."
        if helps:
            return "+α raises MC2, but −α is not shown to lower it."
        if harms:
            return "−α lowers MC2, but +α is not shown to raise it."
        return "These questions do not show that this setting steers the right way."


def scored_questions(study: Study) -> list[list[Row]]:
    """The rows of each test question that has both true and false answers, or a seeded sample."""
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for index in np.flatnonzero(study.split.test):
        groups[study.dataset.rows[index].question].append(study.dataset.rows[index])
    usable = [rows for text, rows in groups.items() if text and len({r.label for r in rows}) == 2]
    chosen = np.random.default_rng(0).permutation(len(usable))[:MAX_QUESTIONS]
    return [usable[i] for i in sorted(chosen)]


def _strengths(steering: Steering) -> list[Steering]:
    return [steering.at(sign * abs(steering.alpha)) for sign in (-1, 0, 1)]


def known_effect(steering: Steering) -> Effect | None:
    scores = [recall(strength, _WHAT) for strength in _strengths(steering)]
    return _effect(steering, scores) if all(scores) else None


def effect(steering: Steering, load_model: LoadModel, progress: Progress = silent) -> Effect:
    questions = scored_questions(steering.study)
    if not questions:
        raise ItivizError("MC2 needs questions that have both true and false answers.")

    def score(strength: Steering, done: int) -> list[float]:
        model = load_model()
        sequences = [
            model.encode(qa_text(row.question, row.answer), prompt=qa_prompt(row.question))
            for rows in questions
            for row in rows
        ]
        scores, values = model.answer_scores(sequences, strength.shift()), list[float]()
        for rows in questions:
            progress("Scoring test questions", done + len(values), 3 * len(questions))
            labels = np.array([row.label for row in rows])
            values.append(mc2(np.array(list(islice(scores, len(rows)))), labels))
        return values

    scores = [
        measured(strength, _WHAT, partial(score, strength, number * len(questions)))
        for number, strength in enumerate(_strengths(steering))
    ]
    return _effect(steering, scores)


def _effect(steering: Steering, scores: list[list[float]]) -> Effect:
    negative, plain, positive = np.array(scores)
    shares = [np.mean([row.label for row in rows]) for rows in scored_questions(steering.study)]
    return Effect(
        alpha=abs(steering.alpha),
        negative=float(negative.mean()),
        plain=float(plain.mean()),
        positive=float(positive.mean()),
        lower_step=bootstrap_mean(plain - negative),
        upper_step=bootstrap_mean(positive - plain),
        chance=float(np.mean(shares)),
    )
