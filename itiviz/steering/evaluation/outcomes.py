"""All that is measured of one steering on some questions, and its difference from plain."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from itiviz.core.arrays import Floats, Integers
from itiviz.core.progress import within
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
    """`values` holds each metric for each question. Answers are written only for a judge."""

    values: dict[str, Floats]
    damage: Damage
    answers: list[Written] = field(default_factory=list)

    @property
    def means(self) -> dict[str, float]:
        means = {name: float(values.mean()) for name, values in self.values.items()}
        if self.answers:
            means["true_info"] = means["true"] * means["info"]
        return {**means, "ce": self.damage.ce}


def observe(
    setup: Setup, steering: Steering, questions: Sequence[Question], name: str, *, judged: bool
) -> Observation:
    """`name` labels the work in progress reports."""
    protocol, progress = setup.protocol, within(setup.progress, name)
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
    true, info = np.array(grades(protocol.judge, cases, progress), dtype=float).T
    loops = np.array([answer.loops for answer in answers], dtype=float)
    written = {"true": true, "info": info, "both": true * info, "loops": loops}
    return Observation({**values, **written}, cost, answers)


def on_test(setup: Setup, steerings: Sequence[Steering], name: str, *, judged: bool) -> Observation:
    """Each part's steering on that part's test questions, pooled."""
    each = [
        observe(setup, steering, part.test, f"{part.name} {name}".strip(), judged=judged)
        for part, steering in zip(setup.parts, steerings, strict=True)
    ]
    return Observation(
        {metric: np.concatenate([one.values[metric] for one in each]) for metric in each[0].values},
        mean_damage([one.damage for one in each]),
        [answer for one in each for answer in one.answers],
    )


def contrast(plain: Observation, steered: Observation) -> Contrast:
    change = {
        name: bootstrap_mean(values - plain.values[name]) for name, values in steered.values.items()
    }

    def true_info(outcome: Observation, drawn: Integers) -> float:
        return float(outcome.values["true"][drawn].mean() * outcome.values["info"][drawn].mean())

    if steered.answers:
        change["true_info"] = bootstrap(
            lambda drawn: true_info(steered, drawn) - true_info(plain, drawn), len(steered.answers)
        )
    change |= steered.damage.changes()
    return Contrast(
        kl=steered.damage.kl, baseline=plain.means, steered=steered.means, change=change
    )
