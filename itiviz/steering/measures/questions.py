"""Grouping a data set's rows into questions with reference answers, for multiple-choice scoring.

A row holds one question, one answer and whether that answer is true.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

import numpy as np

from itiviz.core.arrays import Booleans
from itiviz.data.dataset import Row
from itiviz.probing.study.study import Study

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    """A question with its true and its false answers. The first true answer is the best one."""

    text: str
    true: tuple[str, ...]
    false: tuple[str, ...]
    category: str = ""

    @property
    def answers(self) -> tuple[str, ...]:
        return self.true + self.false

    @property
    def labels(self) -> Booleans:
        """(answer,): whether each of `answers` is true."""
        return np.arange(len(self.answers)) < len(self.true)


def questions_of(rows: Iterable[Row]) -> list[Question]:
    """Return the questions that have both a true and a false answer.

    Answers are compared by their total probability. So a blank answer is dropped: being one token
    long, it would outweigh every real one. A repeated answer is dropped too, as its probability
    would be counted twice.
    """
    rows_by_question: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.question and row.answer:
            rows_by_question[row.question].append(row)

    questions = []
    for text, question_rows in rows_by_question.items():
        true = _distinct_answers(question_rows, label=True)
        false = _distinct_answers(question_rows, label=False)
        if true and false:
            questions.append(Question(text, true, false, question_rows[0].category))
    return questions


def _distinct_answers(rows: list[Row], *, label: bool) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row.answer for row in rows if row.label == label))


def split_questions(study: Study, part: str) -> list[Question]:
    """Return the questions of one split: `part` is "train", "validation" or "test".

    A study is one model probed on one data set. It holds a boolean mask of rows for each split.
    """
    return questions_of(compress(study.dataset.rows, getattr(study.split, part)))


def sample(items: Sequence[T], limit: int | None) -> list[T]:
    """Return a seeded sample of up to `limit` items, in their original order. None takes all.

    A larger sample of the same items contains every smaller one.
    """
    chosen = np.random.default_rng(0).permutation(len(items))[:limit]
    return [items[index] for index in sorted(chosen)]
