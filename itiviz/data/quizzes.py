"""Quizzes: questions that come with their right answers, and with no wrong ones.

A model answers a quiz itself, and its answers are graded against the right ones. A quiz is a file
with the columns `question` and `answer`, or the name of a built-in one. A `mapping` is what the
user has said about how to read the file, such as `--column question=Prompt`.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, uploads
from itiviz.data.files import tables
from itiviz.data.files.cells import Record, tidy
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.sets import open_set
from itiviz.data.poles import PolesError
from itiviz.data.questions import ALIASES_COLUMN, ANSWER_COLUMNS, has_answers, read_answers

# A column with at most this many different values may be a label that marks some answers as wrong.
_MOST_LABEL_VALUES = 3
_NEVER_LABELS = ("question", *ANSWER_COLUMNS, ALIASES_COLUMN, "category", "topic", "source", "id")


class QuizQuestion(NamedTuple):
    """A question, and the ways to write its right answer. One about an invented thing has none."""

    text: str
    right: tuple[str, ...]


class Quiz(NamedTuple):
    """The questions, and `notices` that say what was left out of the file."""

    questions: list[QuizQuestion]
    notices: list[str]


def is_quiz(data: str, kind: str | None = None, mapping: FileMapping | None = None) -> bool:
    """Return whether a name or a path is to be read as a quiz. `kind` is what the user says it is.

    If the user does not say, it is a quiz if it has questions and answers and nothing like a label.
    """
    if data in catalog.NAMES:
        return data in catalog.QUIZ_NAMES or kind == "quiz"
    path = Path(os.path.expanduser(data))
    if not os.path.isfile(path):
        return False
    mapping = mapping or uploads.mapping_of(path)
    kind = kind or mapping.kind
    if kind:
        return kind == "quiz"
    try:
        _, labelled_layout = open_set(path, mapping)
        if labelled_layout or mapping.columns.get("label") or mapping.true_label is not None:
            return False
        table = tables.open_table(path, has_answers, mapping)
        return table.fits and not _may_have_labels(table.read())
    except ItivizError:  # Reading it as a labelled set will say what is wrong with it.
        return False


def _may_have_labels(records: Sequence[Record]) -> bool:
    """Return whether a column of unknown meaning has so few values that they might be labels."""
    columns = {name for record in records for name in record.cells}
    for column in columns.difference(_NEVER_LABELS):
        values = {tidy(record.cells.get(column)).casefold() for record in records}
        if 1 < len(values) <= _MOST_LABEL_VALUES:
            return True
    return False


def read_quiz(
    data: str, limit: int | None = None, seed: int = 0, mapping: FileMapping | None = None
) -> Quiz:
    """Read a built-in quiz or a file. With a `limit`, take a seeded sample of that many."""
    if data in catalog.NAMES and data not in catalog.QUIZ_NAMES:
        names = " or ".join(catalog.QUIZ_NAMES)
        raise ItivizError(f"{data} is a set with labels. Name a file of right answers, or {names}.")
    questions = []
    notices = []
    for path in catalog.files_of(data):
        if (mapping or uploads.mapping_of(path)).names_poles:
            raise PolesError(f"{path.name} is read as a quiz, which has no two poles to name.")
        answers = read_answers(path, mapping)
        questions += [
            QuizQuestion(text, tuple(right)) for text, right in answers.by_question.items()
        ]
        notices += answers.notices
    if limit is not None:
        if limit < 1:
            raise ItivizError(f"The limit must be at least 1 question, not {limit}.")
        limits.check_range("The seed", seed, 0, limits.SEED)
        chosen = np.random.default_rng(seed).permutation(len(questions))[:limit]
        questions = [questions[index] for index in sorted(chosen)]
    return Quiz(questions, notices)
