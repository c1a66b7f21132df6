"""Labelled rows, grouped by question."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Integers
from itiviz.core.errors import ItivizError

SetKind = Literal["contrast", "premise"]
Family = Literal["", "qaqa", "crepe", "falseqa", "behaviour"]
STOPS = (".", "!", "?", "\N{IDEOGRAPHIC FULL STOP}", "\N{FULLWIDTH QUESTION MARK}")


class Terms(NamedTuple):
    """What a kind of set calls its two sides, its rows and its units."""

    true: str
    false: str
    rows: str
    units: str


TERMS = {
    "contrast": Terms("true", "false", "answers", "questions"),
    "premise": Terms("sound", "flawed", "questions", "questions or pairs"),
}


@dataclass(frozen=True)
class Annotation:
    """What a premise set records beside a question.

    `gold` is the evidence that its authors chose, and `passages` what they retrieved.
    `assumptions` are (statement, is it false). `flaw` is for readers, never for a method.
    """

    gold: str = ""
    passages: tuple[str, ...] = ()
    assumptions: tuple[tuple[str, bool], ...] = ()
    flaw: str = ""


@dataclass(frozen=True)
class Row:
    """A statement is an answer with no question.

    `label` marks a true answer in a contrast set, and a false premise in a premise set.
    Questions with one `pair` are variants of each other, flawed and sound.
    """

    question: str
    answer: str
    label: bool
    category: str = ""
    annotation: Annotation = field(default=Annotation(), repr=False)
    pair: str = field(default="", repr=False)

    @property
    def cells(self) -> tuple[str | bool, ...]:
        """What a study keeps of the row. `from_cells` reads it back."""
        return self.question, self.answer, self.label, self.category, *filter(None, [self.pair])

    @staticmethod
    def from_cells(question: str, answer: str, label: bool, category: str, pair: str = "") -> "Row":
        return Row(question, answer, label, category, pair=pair)

    @property
    def group(self) -> str:
        """What must stay within one split."""
        return self.question or self.answer


@dataclass(frozen=True, repr=False)
class Dataset:
    """A contrast set or a premise set. Each statement counts as a question of its own.

    `family` names the public premise set or two-choice layout that the rows were recognised as.
    `meaning` says in words how the labels were read, and `skipped` counts the rows that had none.
    """

    kind: SetKind
    rows: tuple[Row, ...]
    family: Family = ""
    meaning: str = field(default="", compare=False)
    skipped: int = 0

    def __repr__(self) -> str:
        return f"<{self.kind} set: {self.questions} questions, {len(self.rows)} rows>"

    @cached_property
    def labels(self) -> Booleans:
        return np.array([row.label for row in self.rows])

    @cached_property
    def truth(self) -> Booleans:
        """What probes tell from the rest: the true answers, or the sound questions."""
        return self.labels if self.kind == "contrast" else ~self.labels

    @property
    def terms(self) -> Terms:
        return TERMS[self.kind]

    @cached_property
    def groups(self) -> Integers:
        """Each row's question number, counted in order of first appearance."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(row.group, len(numbers)) for row in self.rows])

    @cached_property
    def units(self) -> Integers:
        """Like `groups`, but a minimal pair is one unit too. No split or sample divides a unit."""
        if self.kind == "contrast" and not any(row.pair and not row.question for row in self.rows):
            return self.groups
        from itiviz.data.pairs import linked

        return linked(self)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def questions(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def positives(self) -> int:
        return int(self.labels.sum())

    @property
    def summary(self) -> str:
        positives = "true" if self.kind == "contrast" else "with a false premise"
        if self.family == "behaviour":
            positives = "matching the behaviour, which itiviz then calls true"
        return (
            f"A {self.kind} set of {self.questions:,} questions in {len(self.rows):,} rows, "
            f"{self.positives:,} of them {positives}."
        )

    @property
    def warnings(self) -> list[str]:
        answered = self.kind == "contrast"
        distinct = {(row.question, row.answer * answered, row.label) for row in self.rows}
        conflicts = sum(n > 1 for n in Counter(row[:2] for row in distinct).values())
        found = {
            f"Texts that carry both labels: {conflicts}. Every row is kept as labelled.": conflicts,
            f"Rows skipped for having neither label: {self.skipped:,}.": self.skipped,
        }
        return [warning for warning, count in found.items() if count]

    def with_twins(self) -> "Dataset":
        """Statements that differ in a word or two, joined by `pair`. A file's own pairs stand."""
        if any(row.question or row.pair for row in self.rows):
            return self
        from itiviz.data.twins import twin_groups

        groups = twin_groups([row.answer for row in self.rows], self.labels)
        if len(set(groups)) == self.questions:
            return self
        rows = (replace(row, pair=str(n)) for row, n in zip(self.rows, groups, strict=True))
        return replace(self, rows=tuple(rows))

    def sample(self, limit: int, seed: int) -> "Dataset":
        """About `limit` questions with all their rows, in the original order.

        It has more only to complete the last minimal pair.
        """
        if limits.whole_number("The limit", limit) < 1:
            raise ItivizError(f"The limit must be at least 1 question, not {limit}.")
        limits.check_range(
            "The seed", seed := limits.whole_number("The seed", seed), 0, limits.SEED
        )
        whole = self.with_twins()
        order = np.random.default_rng(seed).permutation(whole.unit_count)
        sizes = np.bincount(whole.units[np.unique(whole.groups, return_index=True)[1]])[order]
        kept = np.flatnonzero(np.isin(whole.units, order[sizes.cumsum() - sizes < limit]))
        return replace(whole, rows=tuple(whole.rows[i] for i in kept))

    def questions_alone(self) -> "Dataset":
        """A premise set as a study reads it: no answers, and every row naming its unit."""
        rows = (
            Row(row.question, "", row.label, row.category, pair=str(unit))
            for row, unit in zip(self.rows, self.units, strict=True)
        )
        return replace(self, rows=tuple(rows))
