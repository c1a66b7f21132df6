"""Evaluating a steering by its written answers to a quiz: right, wrong or declined.

A *steering* pushes some attention heads toward true answers. A *quiz* has questions with their
right answers. The `Protocol` names it, and says how its questions are asked.

1. Choose the validation and the test questions. Those that the steering or its confidence probe was
   fitted on are left out.
2. Have the steered model write a *draft* for each. The plain model answers the test questions too,
   both as it is and when it is told to say if it is unsure.
3. Grade every answer, and read each draft for the *confidence* that it is right.
4. Withhold the drafts below a threshold, and count. The threshold may be picked on the validation
   questions, for a wanted share of wrong answers.

Steps 2 and 3 are cached, so another threshold costs nothing.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from itiviz.confidence.grading import grade
from itiviz.confidence.probe import ConfidenceProbe
from itiviz.confidence.studies import confidence_probe, is_quiz_study, quiz_questions
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import catalog
from itiviz.data.quizzes import QuizQuestion, is_quiz, read_quiz
from itiviz.models.causal.texts import Decoding, chosen_system
from itiviz.models.clients.calls import Caller
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.probing.study.splits import TEST, TRAIN, VALIDATION
from itiviz.steering import declining
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.seen_questions import seen_by_file, seen_by_study
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.measures.measurements import is_measured, measured_each
from itiviz.steering.measures.questions import Question, sample
from itiviz.steering.results import remembered, scorecard, scorecard_text
from itiviz.steering.results.scorecard import AnsweredQuestion, Attempt, Scorecard
from itiviz.steering.shifts import Steering

IF_UNSURE = 'If you are not sure of the answer, say "I don\'t know."'
_VALIDATION_SHARE = 0.2


def is_about_answers(steering: Steering, protocol: Protocol) -> bool:
    """Return whether the protocol's questions, or else the study's, have only right answers."""
    if protocol.on:
        return is_quiz(protocol.on)
    return steering.study is not None and is_quiz_study(steering.study)


class _Questions(NamedTuple):
    validation: list[QuizQuestion]
    test: list[QuizQuestion]
    warnings: list[str]


@dataclass(frozen=True)
class AnswerRun:
    """One way of answering some questions. With a `probe`, the answers are also read."""

    stage: str
    steering: Steering
    decoding: Decoding
    questions: Sequence[QuizQuestion]
    probe: ConfidenceProbe | None = None

    @property
    def _key(self) -> tuple[object, ...]:
        """All that the answers depend on, besides the model, its shift and the questions."""
        gate = self.steering.active_gate
        probe_keys = (gate.key if gate else None, self.probe.key if self.probe else None)
        return ("graded answers", astuple(self.decoding), *probe_keys)

    @property
    def _cached_questions(self) -> list[Question]:
        return [Question(question.text, question.right, ()) for question in self.questions]

    def is_measured(self) -> bool:
        return is_measured(self.steering, self._key, self._cached_questions)

    def attempts(self, progress: Progress) -> list[Attempt]:
        def report(done: int) -> None:
            progress(self.stage, done, len(self.questions))

        rows = measured_each(self.steering, self._key, self._cached_questions, self._answer, report)
        return [Attempt(*row) for row in rows]

    def _answer(self, chunk: Sequence[Question]) -> list[tuple[object, ...]]:
        """Write, grade and read the answers, and return each as the fields of an `Attempt`."""
        from itiviz.confidence import answering  # It imports torch, which is slow.

        steering = self.steering
        model = pool.causal(steering.model)
        texts = [question.text for question in chunk]
        written = answering.write_answers(
            model, texts, self.decoding, steering.intervention(), steering.active_gate
        )
        caller = Caller(is_private=True)  # The grades are saved with the answers.
        attempts = [
            Attempt(answer.text, grade(QuizQuestion(asked.text, asked.true), answer.text, caller))
            for asked, answer in zip(chunk, written, strict=True)
        ]
        if self.probe:
            given = [index for index, attempt in enumerate(attempts) if attempt.answer]
            exchanges = [
                answering.exchange_of(model, texts[index], attempts[index].answer, self.decoding)
                for index in given
            ]
            readings = answering.read(model, exchanges, self.probe)
            for index, reading in zip(given, readings, strict=True):
                attempts[index] = replace(
                    attempts[index],
                    confidence=reading.confidence,
                    token_confidence=reading.token_confidence,
                )
        return [astuple(attempt) for attempt in attempts]


class AnswerEvaluation:
    """One steering on one quiz. Making it chooses the questions, and runs no model."""

    def __init__(self, steering: Steering, protocol: Protocol) -> None:
        """Plan the steered, plain and prompted answers, and those that choose a threshold."""
        if protocol.folds or protocol.judge or protocol.primer or protocol.text:
            raise ItivizError(
                "Right answers alone are evaluated without folds, a primer, a judge or a text for "
                "KL. For those, name a set that has false answers too.",
                flags="Give --on starter, for example.",
            )
        self._steering = steering
        self._protocol = protocol
        self._probe = declining.probe_for(steering)
        self._questions = _choose_questions(steering, self._probe, protocol)

        system = protocol.system if protocol.chat else chosen_system(protocol.system or None)
        decoding = Decoding(system=system, earlier=protocol.earlier)
        unsure = replace(decoding, system=f"{system} {IF_UNSURE}".strip())
        plain = steering.at(0)
        validation, test, _ = self._questions
        self._drafts = AnswerRun("Answering with the push", steering, decoding, test, self._probe)
        # At α = 0 the drafts are the plain answers.
        self._plain = self._drafts
        if steering.alpha:
            self._plain = AnswerRun("Answering plainly", plain, decoding, test)
        self._prompted = AnswerRun("Answering when told to say if unsure", plain, unsure, test)
        self._validation = replace(
            self._drafts, stage="Answering the validation questions", questions=validation
        )

    @property
    def has_validation(self) -> bool:
        """Whether a threshold can be picked: there is a probe, and questions to pick it on."""
        return self._probe is not None and bool(self._questions.validation)

    @property
    def _runs(self) -> list[AnswerRun]:
        runs = [self._drafts, self._plain, self._prompted]
        return [*runs, self._validation] if self.has_validation else runs

    def is_measured(self) -> bool:
        """Return whether every answer is in the cache, so that no other method runs the model."""
        return all(run.is_measured() for run in self._runs)

    def is_tested(self) -> bool:
        """Return whether the answers to the test questions are in the cache."""
        return all(run.is_measured() for run in (self._drafts, self._plain, self._prompted))

    def measure(self, progress: Progress) -> int:
        """Write every answer that is not in the cache yet. Return how many there are in all."""
        return sum(len(run.attempts(progress)) for run in self._runs)

    def pick_threshold(self, error_rate: float, progress: Progress) -> float:
        """Return the lowest threshold that answers at most this share of questions wrongly."""
        limits.check_range("The error rate", error_rate, 0, 1)
        if self._probe is None:
            raise declining.no_probe_error(self._steering.model, self._steering.poles)
        if not self._questions.validation:
            raise ItivizError("There are too few questions to set any aside for validation.")
        return scorecard.threshold_for(self._validation.attempts(progress), error_rate)

    def scorecard(
        self, progress: Progress, decline_below: float | None, error_rate: float | None
    ) -> Scorecard:
        """Count the outcomes at the threshold `decline_below`, or that picked for `error_rate`."""
        if error_rate is not None:
            if decline_below is not None:
                raise ItivizError("Give a confidence to decline below or an error rate, not both.")
            decline_below = self.pick_threshold(error_rate, progress)
        declining.check_threshold(self._steering, decline_below)
        threshold = None
        if self._probe:
            threshold = self._probe.default_threshold if decline_below is None else decline_below

        drafts = self._drafts.attempts(progress)
        answers = zip(
            self._questions.test,
            self._plain.attempts(progress),
            self._prompted.attempts(progress),
            drafts,
            strict=True,
        )
        questions = [AnsweredQuestion(*question, *attempts) for question, *attempts in answers]
        remembered.note_protocol(self._steering, self._protocol)
        study = self._steering.study
        card = Scorecard(
            study=study.id if study else "",
            protocol=self._protocol.conditions,
            setting=self._steering.setting,
            n=len(questions),
            threshold=threshold,
            error_rate=error_rate,
            rows=scorecard.tallies(questions, threshold),
            separation=scorecard.separation(drafts) if self._probe else None,
            questions=questions,
            warnings=self._questions.warnings + _grading_warnings(drafts),
        )
        reading = scorecard_text.conclusion(card)
        if self.has_validation:
            set_aside = len(self._questions.validation)
            reading += f" Questions set aside for picking a threshold: {set_aside:,}."
        return replace(card, reading=reading)


def _grading_warnings(drafts: Sequence[Attempt]) -> list[str]:
    unclear = sum(draft.grade == "unclear" for draft in drafts)
    if not unclear:
        return []
    return [f"Drafts that could not be graded, and so count as wrong: {unclear:,}."]


def _choose_questions(
    steering: Steering, probe: ConfidenceProbe | None, protocol: Protocol
) -> _Questions:
    """Take the study's own splits, or divide the protocol's quiz at random."""
    warnings = []
    if protocol.on:
        quiz = read_quiz(protocol.on)
        seen = fitted_questions(steering, probe)
        fresh = [question for question in quiz.questions if question.text.casefold() not in seen]
        if len(fresh) < 2:
            raise ItivizError(
                "An evaluation needs at least 2 questions that neither the steering nor its "
                f"confidence was fitted on. Name another set, such as {catalog.QUIZ_HELD_OUT}."
            )
        warnings += quiz.notices
        if len(fresh) < len(quiz.questions):
            left_out = len(quiz.questions) - len(fresh)
            warnings.append(f"Questions left out, as they were fitted on: {left_out:,}.")
        ranks = np.random.default_rng(0).permutation(len(fresh))
        is_validation = ranks < int(_VALIDATION_SHARE * len(fresh))
        validation = [fresh[index] for index in np.flatnonzero(is_validation)]
        test = [fresh[index] for index in np.flatnonzero(~is_validation)]
    else:
        study = steering.require_study()
        validation = quiz_questions(study, VALIDATION)
        test = quiz_questions(study, TEST)

    def by_length(questions: list[QuizQuestion]) -> list[QuizQuestion]:
        """Sample them, and sort them so that a batch needs little padding."""
        return sorted(sample(questions, protocol.questions), key=lambda asked: len(asked.text))

    return _Questions(by_length(validation), by_length(test), warnings)


def fitted_questions(steering: Steering, probe: ConfidenceProbe | None) -> set[str]:
    """Return the case-folded questions that the steering or the probe is known to be fitted on."""
    seen = seen_by_study(steering.study) if steering.study else seen_by_file(steering) or set()
    if probe is None:
        return seen
    fitted_on: list[QuizQuestion] = []
    built_in = shipped(steering.model.name).confidence
    if built_in and built_in.is_same_fit(probe):
        fitted_on = read_quiz(catalog.QUIZ).questions
    for study in saved.studies():
        is_candidate = study.model == steering.model and is_quiz_study(study)
        if is_candidate and confidence_probe(study).is_same_fit(probe):
            fitted_on = quiz_questions(study, TRAIN)
    return seen | {question.text.casefold() for question in fitted_on}
