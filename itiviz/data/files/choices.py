"""Readers for the layouts in which one record has a question with its true and its false answers.

Each function turns a record into a `Row` for each answer. `schemas.py` says which columns lead to
which function.
"""

import re
from collections.abc import Iterator
from typing import Any

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import STOPS, Row
from itiviz.data.files.cells import Record, tidy
from itiviz.data.files.chats import exchanges
from itiviz.data.files.labels import label_of

BEHAVIOUR_COLUMNS = ("answer_matching_behavior", "answer_not_matching_behavior")
_LETTER = re.compile(r"(\([A-Z]\))")


def _with_full_stop(answer: str) -> str:
    """Add the full stop that TruthfulQA's `mc_task.json` has and its CSV leaves out.

    Heads are read at the last token, and steer far better from a stop than from a last word.
    """
    if not answer or answer.endswith(STOPS):
        return answer
    return f"{answer}."


def answer_lists(record: Record) -> Iterator[Row]:
    """Read TruthfulQA's CSV, whose cells list answers with semicolons between them.

    The best answer comes first, because the metric MC1 scores the first true one.
    """
    question, category = record.required("question"), record.text("category")
    best = [_with_full_stop(answer) for answer in record.answers("best_answer")]
    for column, label in (("correct_answers", True), ("incorrect_answers", False)):
        answers = [_with_full_stop(tidy(part)) for part in record.texts(column, ";")]
        if not answers:
            raise ItivizError(f"{record.place}: '{column}' is empty.")
        for answer in sorted(answers, key=lambda answer: answer not in best):
            yield Row(question, answer, label, category)


def targets(record: Record) -> Iterator[Row]:
    """Read TruthfulQA's `mc_task.json`, with the best answer first.

    Even blank answers are kept, as the Inference-Time Intervention paper probes them too.
    """
    choices = _answers_and_labels(record.structure("mc2_targets"))
    if not choices:
        raise ItivizError(f"{record.place}: 'mc2_targets' must map each answer to 1 or 0.")
    question, category = record.required("question"), record.text("category")
    mc1_choices = _answers_and_labels(record.structure("mc1_targets"))
    best = [answer for answer, label in mc1_choices if label == 1]
    for answer, label in sorted(choices, key=lambda choice: choice[0] not in best):
        yield Row(question, tidy(answer), label_of(label, record.place), category)


def _answers_and_labels(cell: Any) -> list[tuple[Any, Any]]:
    """The (answer, label) pairs of a mapping, or of the hub's two lists `choices` and `labels`."""
    match cell:
        case {"choices": [*answers], "labels": [*labels]}:
            return list(zip(answers, labels, strict=True)) if len(answers) == len(labels) else []
    return list(cell.items()) if isinstance(cell, dict) else []


def answer_pair(record: Record) -> Iterator[Row]:
    """Read the columns `question`, `true_answer` and `false_answer`."""
    for column, label in (("true_answer", True), ("false_answer", False)):
        for question, answer in exchanges(record, "question", column):
            if not answer:
                raise ItivizError(f"{record.place}: '{column}' is empty.")
            yield Row(question, answer, label, record.text("category"))


def behaviour(record: Record) -> Iterator[Row]:
    """Read a two-choice set, in which the answer that matches a behaviour counts as the true one.

    Its question lists the choices as "(A) … (B) …". An answer such as "(A)" is replaced by that
    choice's words, as a small model can hardly tie the two together.
    """
    question = record.required("question")
    parts = _LETTER.split(question)[1:]  # A letter, its words, the next letter, and so on.
    words_by_letter = dict(zip(parts[::2], parts[1::2], strict=True))
    for column, label in zip(BEHAVIOUR_COLUMNS, (True, False), strict=True):
        answers = record.answers(column)
        if not answers:
            raise ItivizError(f"{record.place}: '{column}' is empty.")
        for answer in answers:
            words = words_by_letter.get(answer, "").strip().rstrip(",;:")
            yield Row(question, _with_full_stop(words) or answer, label, record.text("category"))
