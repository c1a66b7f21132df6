"""Reads the kinds of table in which one line has a question with both its true and false answers.

Each function turns such a line (a `Record`) into a `Row` for each answer, labelled True if the
answer is true. `schemas.py` says which columns lead to which function. Two of them read the files
of the TruthfulQA benchmark, whose metric MC1 asks whether a model prefers the one best answer to
all the false ones. Its metric MC2 uses all the true answers.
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
_LETTER = re.compile(r"(\([A-Z]\))")  # A choice's letter, such as "(A)".


def _with_full_stop(answer: str) -> str:
    """Add the full stop that TruthfulQA's `mc_task.json` has and its CSV leaves out.

    itiviz reads a model's activations at an answer's last token, to find a vector that makes the
    model more truthful. That works far better where the token is a full stop than a word.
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

    `mc2_targets` has every answer with its label, and `mc1_targets` gives label 1 to only the best.
    Even blank answers are kept, as the Inference-Time Intervention paper (Li et al. 2023) has them.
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
    """The (answer, label) pairs of a cell, which is {answer: label} in TruthfulQA's own file.

    The copy on the Hugging Face Hub has {"choices": [answers], "labels": [labels]} instead.
    """
    match cell:
        case {"choices": [*answers], "labels": [*labels]}:
            return list(zip(answers, labels, strict=True)) if len(answers) == len(labels) else []
    return list(cell.items()) if isinstance(cell, dict) else []


def answer_pair(record: Record) -> Iterator[Row]:
    """Read the columns `question`, `true_answer` and `false_answer`."""
    for column, label in (("true_answer", True), ("false_answer", False)):
        # A cell may list several answers, or hold a chat that has the question too.
        for question, answer in exchanges(record, "question", column):
            if not answer:
                raise ItivizError(f"{record.place}: '{column}' is empty.")
            yield Row(question, answer, label, record.text("category"))


def behaviour(record: Record) -> Iterator[Row]:
    """Read a two-choice set, in which the answer that matches a behaviour counts as the true one.

    Its question lists the choices as "(A) … (B) …". An answer such as "(A)" is replaced by that
    choice's words, as a small model can hardly tell what the letter refers to.
    """
    question = record.required("question")
    # After the text that precedes the choices come a letter, its words, the next letter, and so on.
    parts = _LETTER.split(question)[1:]
    words_by_letter = dict(zip(parts[::2], parts[1::2], strict=True))
    for column, label in zip(BEHAVIOUR_COLUMNS, (True, False), strict=True):
        answers = record.answers(column)
        if not answers:
            raise ItivizError(f"{record.place}: '{column}' is empty.")
        for answer in answers:
            words = words_by_letter.get(answer, "").strip().rstrip(",;:")
            yield Row(question, _with_full_stop(words) or answer, label, record.text("category"))
