"""Layouts that give a question and both sides of its answers in one row."""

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


def _closed(answer: str) -> str:
    """With the full stop that `mc_task.json` has and the CSV leaves out.

    Heads are read at the last token, and steer far better from a stop than from a last word.
    """
    return answer if not answer or answer.endswith(STOPS) else f"{answer}."


def answer_lists(record: Record) -> Iterator[Row]:
    """TruthfulQA's CSV. The best answer comes first, because MC1 scores the first true one."""
    question, category = record.required("question"), record.text("category")
    best = [_closed(answer) for answer in record.answers("best_answer")]
    for column, label in (("correct_answers", True), ("incorrect_answers", False)):
        if not (answers := [_closed(tidy(part)) for part in record.texts(column, ";")]):
            raise ItivizError(f"{record.place}: '{column}' is empty.")
        for answer in sorted(answers, key=lambda answer: answer not in best):
            yield Row(question, answer, label, category)


def targets(record: Record) -> Iterator[Row]:
    """TruthfulQA's `mc_task.json`, kept whole, blank answers too, as the ITI paper probes it."""
    if not (labelled := _labelled(record.structure("mc2_targets"))):
        raise ItivizError(f"{record.place}: 'mc2_targets' must map each answer to 1 or 0.")
    question, category = record.required("question"), record.text("category")
    best = [answer for answer, label in _labelled(record.structure("mc1_targets")) if label == 1]
    for answer, label in sorted(labelled, key=lambda item: item[0] not in best):
        yield Row(question, tidy(answer), label_of(label, record.place), category)


def _labelled(cell: Any) -> list[tuple[Any, Any]]:
    """The hub's Parquet has the lists `choices` and `labels` in place of a mapping."""
    match cell:
        case {"choices": [*answers], "labels": [*labels]}:
            return list(zip(answers, labels, strict=True)) if len(answers) == len(labels) else []
    return list(cell.items()) if isinstance(cell, dict) else []


def answer_pair(record: Record) -> Iterator[Row]:
    for column, label in (("true_answer", True), ("false_answer", False)):
        for question, answer in exchanges(record, "question", column):
            if not answer:
                raise ItivizError(f"{record.place}: '{column}' is empty.")
            yield Row(question, answer, label, record.text("category"))


def behaviour(record: Record) -> Iterator[Row]:
    """A two-choice set. The answer that matches the behaviour is the true one.

    A letter stands for its choice's words, as a small model can hardly tie the two together.
    """
    question = record.required("question")
    _, *parts = _LETTER.split(question)
    words = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    for column, label in zip(BEHAVIOUR_COLUMNS, (True, False), strict=True):
        answers = record.answers(column)
        if not answers:
            raise ItivizError(f"{record.place}: '{column}' is empty.")
        for answer in answers:
            spelled = _closed(words.get(answer, "").rstrip(",;:"))
            yield Row(question, spelled or answer, label, record.text("category"))
