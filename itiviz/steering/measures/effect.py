"""A quick check that a steering works: the test questions' mean MC2 at strengths −α, 0 and +α.

A *steering* adds α times a vector to some attention heads, to make a model more truthful. The
questions come from its *study*, which fitted those vectors to one model on one data set.

MC2 is the share of probability that the model gives to a question's true answers. A good steering
raises it at +α and lowers it at −α.
"""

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
    """How mean MC2 responds to the strength of the steering.

    Attributes:
        alpha: The size of the strength, |α|.
        negative: Mean MC2 at −α.
        plain: Mean MC2 without steering.
        positive: Mean MC2 at +α.
        lower_step: The rise from −α to 0, paired by question, with its 95% interval.
        upper_step: The same from 0 to +α.
        chance: The MC2 of a model that finds all answers equally likely.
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
        """Say what the steps show. One counts only if its whole interval is on one side of 0."""
        if not self.upper_step.is_reliable:
            return f"{self.upper_step.n} test questions are too few to tell. Build with more."
        plus_raises = self.upper_step.low > 0
        minus_lowers = self.lower_step.low > 0
        if plus_raises and minus_lowers:
            return "It steers the right way: +α raises MC2 and −α lowers it, both beyond chance."
        if self.upper_step.high < 0:
            return "This setting does harm: +α lowers MC2."
        if plus_raises:
            return "+α raises MC2, but −α is not shown to lower it."
        if minus_lowers:
            return "−α lowers MC2, but +α is not shown to raise it."
        return "These questions do not show that this setting steers the right way."


def scored_questions(study: Study) -> list[Question]:
    """Return a fixed sample of the study's test questions."""
    return sample(split_questions(study, "test"), MAX_QUESTIONS)


def known_effect(steering: Steering) -> DoseResponse | None:
    """Return `effect` if all its scores are cached, so that no model is loaded. Otherwise None."""
    study = steering.require_study()
    questions = scored_questions(study)
    for alpha in (-steering.alpha, 0, steering.alpha):
        # This is the key under which `choice_metrics` caches its scores. The opening is what stands
        # before each question, such as a system prompt.
        if not is_measured(steering.at(alpha), (SCORES, study.opening), questions):
            return None
    return effect(steering)


def effect(steering: Steering, progress: Progress = silent) -> DoseResponse:
    """Score the test questions of a steering's study at −α, 0 and +α."""
    study = steering.require_study()
    questions = scored_questions(study)
    if not questions:
        raise ItivizError("MC2 needs questions that have both true and false answers.")

    def mc2_at(alpha: float, passes_done: int) -> Floats:
        """Return each question's MC2. The three passes share one progress bar."""

        def report(stage: str, done: int, total: int) -> None:
            progress("Scoring at −α, 0 and +α", passes_done * total + done, 3 * total)

        return choice_metrics(steering.at(alpha), questions, study.opening, report)["mc2"]

    negative = mc2_at(-abs(steering.alpha), passes_done=0)
    plain = mc2_at(0, passes_done=1)
    positive = mc2_at(abs(steering.alpha), passes_done=2)
    return DoseResponse(
        alpha=abs(steering.alpha),
        negative=float(negative.mean()),
        plain=float(plain.mean()),
        positive=float(positive.mean()),
        lower_step=bootstrap_mean(plain - negative),
        upper_step=bootstrap_mean(positive - plain),
        chance=chance(questions)["mc2"],
    )
