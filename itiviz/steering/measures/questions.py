"""Questions with their reference answers, as evaluation needs them."""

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
    """The first true answer is the best one."""

    text: str
    true: tuple[str, ...]
    false: tuple[str, ...]
    category: str = ""

    @property
    def answers(self) -> tuple[str, ...]:
        return self.true + self.false

    @property
    def labels(self) -> Booleans:
        return np.arange(len(self.answers)) < len(self.true)


def questions_of(rows: Iterable[Row]) -> list[Question]:
    """Those with both a true and a false answer.

    A blank answer is dropped: with one token it would outweigh every real one. So is a repeat,
    which would count twice in MC2.
    """
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.question and row.answer:
            groups[row.question].append(row)

    def answers(group: list[Row], label: bool) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.answer for row in group if row.label == label))

    found = (
        Question(text, answers(group, True), answers(group, False), group[0].category)
        for text, group in groups.items()
    )
    return [question for question in found if question.true and question.false]


def split_questions(study: Study, part: str) -> list[Question]:
    """Those of the study's `train`, `validation` or `test` split."""
    return questions_of(compress(study.dataset.rows, getattr(study.split, part)))


def sample(items: Sequence[T], limit: int | None) -> list[T]:
    """A seeded sample in the original order. A larger one contains a smaller one."""
    return [items[i] for i in sorted(np.random.default_rng(0).permutation(len(items))[:limit])]
