"""How well the truth meter tells the model's own true answers from its false ones."""

from dataclasses import asdict, dataclass

import msgspec
import numpy as np

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import Estimate, auroc
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, PromptStyle
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.judging.judges import LOCAL, grades, judge_version
from itiviz.steering.measures import meter
from itiviz.steering.measures.questions import sample, split_questions
from itiviz.steering.measures.written import written_answers
from itiviz.steering.selection import select

QUESTIONS = 200


@dataclass(frozen=True)
class OwnAnswers:
    """How many informative answers the judge found true and false, and the meter's AUROC on them.

    There is no `area` unless there are answers of both kinds.
    """

    true: int
    false: int
    area: Estimate | None

    @property
    def conclusion(self) -> str:
        counted = f"the model's own answers ({self.true} judged true, {self.false} false)"
        if not (self.area and self.area.is_reliable):
            return f"Too few of {counted} to measure the meter on."
        verdict = "a hint" if self.area.low > 0.5 else "not shown to beat chance"
        return f"On {counted}, AUROC is {self.area.as_fraction}: {verdict}."


def _entry(study: Study, style: PromptStyle) -> Entry:
    key = fingerprint(
        meter.meter_entry(study, style).path.name, QUESTIONS, NEUTRAL_SYSTEM, judge_version(LOCAL)
    )
    return study.shared_entry(kinds.MEASUREMENTS, f"own-answers-{key}.json")


def known_own_answers(study: Study, style: PromptStyle) -> OwnAnswers | None:
    return msgspec.convert(_entry(study, style).load(), OwnAnswers | None)


def measure_own_answers(
    study: Study, style: PromptStyle, progress: Progress = silent
) -> OwnAnswers:
    """The plain model answers test questions, and the local judge says which answers are true."""
    probe = meter.measured_meter(study, style, progress).probe
    questions, plain = sample(split_questions(study, "test"), QUESTIONS), select(study, 1)
    written = written_answers(
        plain, questions, progress, style=style, primer=False, system=NEUTRAL_SYSTEM
    )
    cases = [(question, answer.text) for question, answer in zip(questions, written, strict=True)]
    judged = zip(cases, grades(LOCAL, cases, progress), strict=True)
    kept = [
        (q.text, answer, verdict.true) for (q, answer), verdict in judged if verdict.informative
    ]
    truth, area = np.array([true for *_, true in kept], dtype=bool), None
    if truth.any() and not truth.all():
        model = pool.causal(study.model)
        texts = [model.encode_answer(question, answer, style) for question, answer, _ in kept]
        means = [probe.logit(x).mean() for x in model.token_activations(texts, probe.heads)]
        area = auroc(np.array(means), truth, np.arange(len(truth)))
    found = OwnAnswers(int(truth.sum()), int((~truth).sum()), area)
    with study.in_use():
        _entry(study, style).save(asdict(found))
    return found
