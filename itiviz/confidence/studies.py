"""Building a study from a quiz, and fitting a confidence probe on it.

A *quiz* has questions with only their right answers. A *study* fits a classifier of true against
false to each attention head, and so needs wrong answers too. The model's own mistakes supply them.

1. The unsteered model answers every question, and each answer is graded (`grading.py`).
2. The answers that are right or wrong become the study's rows. Its heads then show where the model
   knows that it is wrong.
3. The *confidence probe* (`probe.py`) is fitted on the training rows, and saved with the study.

The study's id is a hash of the quiz and the model, so building it again asks nothing. Answers are
saved in batches, and a stopped build resumes.
"""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from itiviz.cache import kinds, locks
from itiviz.cache.entry import Entry
from itiviz.confidence.features import layers_to_read
from itiviz.confidence.grading import Grade, grade
from itiviz.confidence.probe import ConfidenceProbe, Example, fit_probe
from itiviz.core import limits
from itiviz.core.arrays import Arrays
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.data.dataset import Dataset, Row
from itiviz.data.quizzes import QuizQuestion, read_quiz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Chat, Decoding
from itiviz.models.clients.calls import Caller
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.probing.study.saved import find_study
from itiviz.probing.study.splits import TEST, TRAIN, VALIDATION
from itiviz.probing.study.study import UNFINISHED_ANSWERS, Recipe, Study

BATCH = 64  # Questions that are answered together.
_MOST_EXAMPLES = 5_000  # The probe is fitted on a sample of at most this many rows.
_QUIZ_FILE = "quiz.json"


class GradedAnswer(NamedTuple):
    question: QuizQuestion
    answer: str
    grade: Grade


def is_quiz_study(study: Study) -> bool:
    return study.recipe.kind == "quiz"


def build_quiz_study(recipe: Recipe, progress: Progress) -> Study:
    """Follow the module's three steps, or open the study if it is saved."""
    from itiviz.models.device import precision
    from itiviz.models.loading import has_chat_template
    from itiviz.probing.study.building import GivenRows, build_study, resolve_model

    quiz = read_quiz(recipe.data, recipe.limit, recipe.seed)
    if len(quiz.questions) < limits.MIN_QUESTIONS:
        raise ItivizError(
            f"A study needs at least {limits.MIN_QUESTIONS} questions; "
            f"this has {len(quiz.questions)}."
        )
    model = resolve_model(recipe.model)
    chat = recipe.chat or (Chat(NEUTRAL_SYSTEM) if has_chat_template(model) else None)
    recipe = replace(recipe, kind="quiz", chat=chat)
    study_id = kinds.CONFIDENCE.key(model, precision(), quiz.questions, chat, recipe.seed)

    with ExitStack() as held:
        held.enter_context(locks.using(study_id))  # The study cannot be removed meanwhile.
        if find_study(study_id) is None:
            waiting = partial(progress, "Waiting for another build", 0, 0)
            held.enter_context(locks.locked(study_id, waiting))
        record = _quiz_entry(study_id).load()
        if record is None:
            answers = _answer_quiz(study_id, model, quiz.questions, _decoding(recipe), progress)
            record = {"answers": answers, "notices": quiz.notices}
            _quiz_entry(study_id).save(record)
        rows = _labelled_rows(_graded_answers(record))
        study = build_study(recipe, progress, GivenRows(rows, study_id))
        shutil.rmtree(study.home / UNFINISHED_ANSWERS, ignore_errors=True)
    confidence_probe(study, progress)
    return study


def _decoding(recipe: Recipe) -> Decoding:
    """Return how the study's questions are asked."""
    chat = recipe.chat or Chat(NEUTRAL_SYSTEM)
    return Decoding(system=chat.system, earlier=chat.earlier)


def _quiz_entry(study_id: str) -> Entry:
    return Entry.at(kinds.CONFIDENCE, study_id, _QUIZ_FILE)


def _answer_quiz(
    study_id: str,
    model: ModelRef,
    questions: Sequence[QuizQuestion],
    decoding: Decoding,
    progress: Progress,
) -> list[Any]:
    """Return each question with its answer and grade, in the form in which they are saved."""
    from itiviz.confidence.answering import write_answers

    caller = Caller(is_private=True)  # The study keeps the grades, so no other copy is saved.

    def answer_batch(batch: Sequence[QuizQuestion]) -> dict[str, Any]:
        written = write_answers(pool.causal(model), [question.text for question in batch], decoding)
        graded = [
            GradedAnswer(question, answer.text, grade(question, answer.text, caller))
            for question, answer in zip(batch, written, strict=True)
        ]
        return {"answers": graded}

    # Questions of like length share a batch, so that it needs little padding.
    by_length = sorted(questions, key=lambda question: len(question.text))
    answers: list[Any] = []
    for start in range(0, len(by_length), BATCH):
        progress("The model answers the questions", start, len(by_length))
        entry = Entry.at(kinds.CONFIDENCE, study_id, UNFINISHED_ANSWERS, f"{start}.json")
        batch = by_length[start : start + BATCH]
        answers += entry.load_or_compute(partial(answer_batch, batch))["answers"]
    return answers


def _graded_answers(record: dict[str, Any]) -> list[GradedAnswer]:
    return [
        GradedAnswer(QuizQuestion(text, tuple(right)), answer, answer_grade)
        for (text, right), answer, answer_grade in record["answers"]
    ]


def _labelled_rows(answers: Sequence[GradedAnswer]) -> Dataset:
    """Return the right and the wrong answers as rows, or raise if there are too few of either."""
    counts = Counter(answer.grade for answer in answers)
    if min(counts["right"], counts["wrong"]) < limits.MIN_QUESTIONS // 2:
        advice = "easier" if counts["right"] < counts["wrong"] else "harder"
        raise ItivizError(
            f"{_describe(counts)} A study needs at least {limits.MIN_QUESTIONS // 2} right and as "
            f"many wrong ones. Add {advice} questions."
        )
    rows = tuple(
        Row(answer.question.text, answer.answer, answer.grade == "right")
        for answer in answers
        if answer.grade in ("right", "wrong")
    )
    return Dataset("contrast", rows)


def _describe(counts: Counter[Grade]) -> str:
    sentence = (
        f"Of the model's {counts.total():,} answers, {counts['right']:,} are right and "
        f"{counts['wrong']:,} wrong."
    )
    if counts["declined"]:
        sentence += f" It declined {counts['declined']:,} questions."
    if counts["unclear"]:
        sentence += f" Answers that could not be graded: {counts['unclear']:,}."
    return sentence


def describe_answers(study: Study) -> list[str]:
    """Return a sentence that counts the model's grades, and any notices about the quiz's file."""
    record = _quiz_entry(study.id).read()
    counts = Counter(answer.grade for answer in _graded_answers(record))
    return [_describe(counts), *record["notices"]]


def quiz_questions(study: Study, part: int) -> list[QuizQuestion]:
    """Return the quiz's questions in the study's split TRAIN, VALIDATION or TEST.

    A question that has no row, because the model declined it, is drawn into one at random.
    """
    rows = study.dataset.rows
    part_of = {row.question: int(p) for row, p in zip(rows, study.split.part, strict=True)}
    questions = [answer.question for answer in _graded_answers(_quiz_entry(study.id).read())]
    rng = np.random.default_rng(study.recipe.seed)
    drawn = rng.choice([TRAIN, VALIDATION, TEST], len(questions), p=[0.64, 0.16, 0.2])
    return [
        question
        for question, drawn_part in zip(questions, drawn, strict=True)
        if part_of.get(question.text, drawn_part) == part
    ]


def confidence_probe(study: Study, progress: Progress = silent) -> ConfidenceProbe:
    """Return the probe of a study that was built from a quiz. It is fitted if need be."""
    entry = study.shared_entry(kinds.CONFIDENCE, "confidence.safetensors")
    return ConfidenceProbe.from_arrays(entry.load_or_compute(lambda: _fit(study, progress)))


def _fit(study: Study, progress: Progress) -> Arrays:
    from itiviz.confidence.answering import exchange_of, read_own_words

    rows = list(compress(study.dataset.rows, study.split.train))
    chosen = np.random.default_rng(0).permutation(len(rows))[:_MOST_EXAMPLES]
    rows = [rows[index] for index in sorted(chosen)]
    model = pool.causal(study.model)
    decoding = _decoding(study.recipe)
    layers = layers_to_read(model.layout.shape)
    exchanges = [exchange_of(model, row.question, row.answer, decoding) for row in rows]
    examples = []
    for row, words in zip(rows, read_own_words(model, exchanges, layers), strict=True):
        examples.append(Example(row.question, words.mean_heads, words.token_features, row.label))
        progress("Fitting the confidence", len(examples), len(rows))
    return fit_probe(examples, layers).to_arrays()
