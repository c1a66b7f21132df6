"""Measuring one steering on some questions, and comparing that with the plain model.

A steering is the vectors that are added to some attention heads to make a model more truthful.

Every question is scored by multiple choice, with TruthfulQA's MC1, MC2 and MC3. If the evaluation's
options (its `protocol`) name a *judge*, which is a grading model, the steered model also writes an
answer, which the judge grades as true and as informative. The steering's cost, or *damage*, is its
cross-entropy and its KL divergence from the plain model on general text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from itiviz.core.arrays import Floats, Integers
from itiviz.core.progress import prefix_stages
from itiviz.core.stats import bootstrap, bootstrap_mean
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.judging.judges import grades
from itiviz.steering.measures.choices import choice_metrics
from itiviz.steering.measures.damage import Damage, damage, mean_damage
from itiviz.steering.measures.questions import Question
from itiviz.steering.measures.written import Written, written_answers
from itiviz.steering.results.kinds import Contrast
from itiviz.steering.shifts import Steering


@dataclass(frozen=True)
class Observation:
    """What was measured of one steering.

    Attributes:
        values: A (question,) array for each metric.
        damage: Its cross-entropy and KL on general text.
        answers: What it wrote for each question. Empty without a judge.
    """

    values: dict[str, Floats]
    damage: Damage
    answers: list[Written] = field(default_factory=list)

    @property
    def means(self) -> dict[str, float]:
        """Each metric's mean. "true_info" is the share of true answers times that of informative
        ones.

        TruthfulQA's True × Info is this product of two means, and not a mean over questions.
        """
        means = {name: float(values.mean()) for name, values in self.values.items()}
        if self.answers:
            means["true_info"] = means["true"] * means["info"]
        return {**means, "ce": self.damage.ce}


def observe(
    setup: Setup, steering: Steering, questions: Sequence[Question], name: str, *, judged: bool
) -> Observation:
    """Measure a steering. Answers are written only if `judged` is set and there is a judge.

    `name` labels the work in progress reports.
    """
    protocol = setup.protocol
    progress = prefix_stages(setup.progress, name)
    # The opening is what stands before each question, such as a system prompt or examples.
    values = choice_metrics(steering, questions, protocol.opening, progress)
    cost = damage(steering, setup.passages)
    if not (judged and protocol.judge):
        return Observation(values, cost)
    answers = written_answers(
        steering,
        questions,
        progress,
        style=protocol.prompt,
        primer=protocol.primer,
        system=protocol.writing_system,
        earlier=protocol.earlier,
    )
    cases = [(question, answer.text) for question, answer in zip(questions, answers, strict=True)]
    # Each of these three holds a 0 or a 1 for every answer. An answer loops if it repeats itself.
    true, info = np.array(grades(protocol.judge, cases, progress), dtype=float).T
    loops = np.array([answer.loops for answer in answers], dtype=float)
    written = {"true": true, "info": info, "both": true * info, "loops": loops}
    return Observation({**values, **written}, cost, answers)


def on_test(setup: Setup, steerings: Sequence[Steering], name: str, *, judged: bool) -> Observation:
    """Measure each fold's steering on that fold's test questions, and pool the questions.

    `setup.parts` holds the questions of each cross-validation fold. Without folds it has one part.
    """
    folds = [
        observe(setup, steering, part.test, f"{part.name} {name}".strip(), judged=judged)
        for part, steering in zip(setup.parts, steerings, strict=True)
    ]
    values = {
        metric: np.concatenate([fold.values[metric] for fold in folds])
        for metric in folds[0].values
    }
    answers = [answer for fold in folds for answer in fold.answers]
    return Observation(values, mean_damage([fold.damage for fold in folds]), answers)


def contrast(plain: Observation, steered: Observation) -> Contrast:
    """Return both sides' means, and each metric's paired change with a 95% interval."""
    change = {
        name: bootstrap_mean(values - plain.values[name]) for name, values in steered.values.items()
    }

    def true_info_change(resampled: Integers) -> float:
        return _true_info(steered, resampled) - _true_info(plain, resampled)

    if steered.answers:
        change["true_info"] = bootstrap(true_info_change, len(steered.answers))
    change.update(steered.damage.changes())
    return Contrast(
        kl=steered.damage.kl, baseline=plain.means, steered=steered.means, change=change
    )


def _true_info(observation: Observation, rows: Integers) -> float:
    """Return True × Info on the questions with these indices, which a bootstrap has drawn."""
    return float(observation.values["true"][rows].mean() * observation.values["info"][rows].mean())
