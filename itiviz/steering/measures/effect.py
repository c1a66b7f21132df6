"""Whether a steering works: MC2 on test questions at −α, 0 and +α."""

from dataclasses import dataclass

from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.probing.study.study import Study
from itiviz.steering.measures.choices import SCORES, chance, choice_metrics
from itiviz.steering.measures.measurements import is_measured
from itiviz.steering.measures.questions import Question, sample, split_questions
from itiviz.steering.shifts import Steering

MAX_QUESTIONS = 250


@dataclass(frozen=True)
class DoseResponse:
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
    def conclusion(self) -> str:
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


def scored_questions(study: Study) -> list[Question]:
    return sample(split_questions(study, "test"), MAX_QUESTIONS)


def known_effect(steering: Steering) -> DoseResponse | None:
    questions = scored_questions(steering.require_study())
    sides = (steering.at(sign * steering.alpha) for sign in (-1, 0, 1))
    what = SCORES, steering.require_study().opening
    return effect(steering) if all(is_measured(side, what, questions) for side in sides) else None


def effect(steering: Steering, progress: Progress = silent) -> DoseResponse:
    questions = scored_questions(steering.require_study())
    if not questions:
        raise ItivizError("MC2 needs questions that have both true and false answers.")

    def scores(sign: int) -> Floats:
        def report(stage: str, done: int, total: int) -> None:
            progress("Scoring at −α, 0 and +α", (sign + 1) * total + done, 3 * total)

        strength = steering.at(sign * abs(steering.alpha))
        return choice_metrics(strength, questions, steering.require_study().opening, report)["mc2"]

    negative, plain, positive = map(scores, (-1, 0, 1))
    return DoseResponse(
        alpha=abs(steering.alpha),
        negative=float(negative.mean()),
        plain=float(plain.mean()),
        positive=float(positive.mean()),
        lower_step=bootstrap_mean(plain - negative),
        upper_step=bootstrap_mean(positive - plain),
        chance=chance(questions)["mc2"],
    )
