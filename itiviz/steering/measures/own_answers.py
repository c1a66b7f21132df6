"""How well the truth meter tells the model's own true answers from its false ones."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from itiviz.cache import store
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import Estimate, auroc
from itiviz.models.calls import Load
from itiviz.models.formats import NEUTRAL_SYSTEM, PromptStyle
from itiviz.probing.study import Study
from itiviz.steering import meter
from itiviz.steering.generated import written_answers
from itiviz.steering.judging.judges import LOCAL, verdicts
from itiviz.steering.measurements import LoadModel
from itiviz.steering.questions import sample, split_questions
from itiviz.steering.shifts import select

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
    def reading(self) -> str:
        counted = f"the model's own answers ({self.true} judged true, {self.false} false)"
        if not (self.area and self.area.is_reliable):
            return f"Too few of {counted} to measure the meter on."
        verdict = "a hint" if self.area.low > 0.5 else "not shown to beat chance"
        return f"On {counted}, AUROC is {self.area.as_fraction}: {verdict}."


def _path(study: Study, style: PromptStyle) -> Path:
    return meter.file_of(study, style).with_suffix(".json")


def known_own_answers(study: Study, style: PromptStyle) -> OwnAnswers | None:
    if not (record := store.find_record(_path(study, style))):
        return None
    return OwnAnswers(
        record["true"], record["false"], record["area"] and Estimate(**record["area"])
    )


def measure_own_answers(
    study: Study, style: PromptStyle, load_model: LoadModel, load: Load, progress: Progress = silent
) -> OwnAnswers:
    """The plain model answers test questions, and the local judge says which answers are true."""
    readout = meter.measured_meter(study, style, load_model, progress).readout
    questions, plain = sample(split_questions(study, "test"), QUESTIONS), select(study, 1)
    written = written_answers(
        plain, questions, load_model, progress, style=style, primer=False, system=NEUTRAL_SYSTEM
    )
    cases = [(question, answer.text) for question, answer in zip(questions, written, strict=True)]
    judged = zip(cases, verdicts(LOCAL, cases, load, progress), strict=True)
    kept = [
        (q.text, answer, verdict.true) for (q, answer), verdict in judged if verdict.informative
    ]
    truth, area = np.array([true for *_, true in kept], dtype=bool), None
    if truth.any() and not truth.all():
        model = load_model()
        texts = [model.answered(question, answer, style) for question, answer, _ in kept]
        means = [readout.logit(x).mean() for x in model.token_activations(texts, readout.heads)]
        area = auroc(np.array(means), truth, np.arange(len(truth)))
    found = OwnAnswers(int(truth.sum()), int((~truth).sum()), area)
    store.write_record(_path(study, style), asdict(found))
    return found
