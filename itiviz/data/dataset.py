"""`Dataset`: labelled texts, on which itiviz trains classifiers and scores its methods.

There are two kinds. A contrast set has true and false answers to questions, or true and false
statements. A premise set has questions that are flawed (they assume something false) or sound.
Either can be the data of a study, which fits a linear classifier of the labels (a probe) to each
attention head of a language model.

Rows must not leak between training and test data, so they are bundled twice:

- A group is all the rows of one question.
- A unit is a group together with its twins: the questions or statements that differ from it in
  little but their label. Splits and samples take whole units.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Integers
from itiviz.core.errors import ItivizError
from itiviz.data.poles import TRUTH, Poles

SetKind = Literal["contrast", "premise"]
# What a study can be built from. A quiz has only right answers, and is not a `Dataset`. The model's
# own answers to it, once they are graded, are a contrast set.
DataKind = Literal["contrast", "premise", "quiz"]
# Where a set comes from, if that matters. (QA)², CREPE and FalseQA are public premise sets. In a
# "behaviour" set, the answer that shows some behaviour counts as true. "" is any other set.
Family = Literal["", "qaqa", "crepe", "falseqa", "behaviour"]
# The marks that end a sentence.
STOPS = (".", "!", "?", "\N{IDEOGRAPHIC FULL STOP}", "\N{FULLWIDTH QUESTION MARK}")


class Terms(NamedTuple):
    """The words that the app shows for a kind of set's two labels, its rows and its units."""

    true: str
    false: str
    rows: str
    units: str


TERMS = {
    "contrast": Terms("true", "false", "answers", "questions"),
    "premise": Terms("sound", "flawed", "questions", "questions or pairs"),
}


def terms_of(kind: SetKind, poles: Poles) -> Terms:
    """Return the kind's words, with those of any named poles in place of true and false."""
    if poles.are_named:
        return TERMS[kind]._replace(true=poles.wanted, false=poles.unwanted)
    return TERMS[kind]


@dataclass(frozen=True)
class Annotation:
    """What a premise set records beside a question.

    `gold` is the evidence that its authors chose, and `passages` are the texts that they retrieved.
    `assumptions` are (statement, is it false). `flaw` is the false assumption in words. It gives
    the label away, so a method that is being scored is never shown it.
    """

    gold: str = ""
    passages: tuple[str, ...] = ()
    assumptions: tuple[tuple[str, bool], ...] = ()
    flaw: str = ""


@dataclass(frozen=True)
class Row:
    """One labelled text. A bare statement is an `answer` with an empty `question`.

    `label` marks a true answer in a contrast set, and a false premise in a premise set.
    Rows with the same `pair` are twins, such as a flawed question and its sound variant.
    """

    question: str
    answer: str
    label: bool
    category: str = ""
    annotation: Annotation = field(default=Annotation(), repr=False)
    pair: str = field(default="", repr=False)

    @property
    def cells(self) -> tuple[str | bool, ...]:
        """The values that a study stores for the row. `from_cells` reads them back."""
        cells = (self.question, self.answer, self.label, self.category)
        return (*cells, self.pair) if self.pair else cells

    @staticmethod
    def from_cells(question: str, answer: str, label: bool, category: str, pair: str = "") -> "Row":
        return Row(question, answer, label, category, pair=pair)

    @property
    def group(self) -> str:
        """The text that the rows of one group share: the question, or a bare statement itself."""
        return self.question or self.answer


@dataclass(frozen=True, repr=False)
class Dataset:
    """A contrast set or a premise set. Each statement counts as a question of its own.

    `meaning` says in words how the labels were read, and `skipped` counts the rows that had none.
    If the set names its `poles`, label 1 marks the wanted one. `path` is a name or a path that
    reads the whole file in the same way again, with no options.
    """

    kind: SetKind
    rows: tuple[Row, ...]
    family: Family = ""
    meaning: str = field(default="", compare=False)
    skipped: int = 0
    poles: Poles = TRUTH
    path: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return f"<{self.kind} set: {self.questions} questions, {len(self.rows)} rows>"

    @cached_property
    def labels(self) -> Booleans:
        return np.array([row.label for row in self.rows])

    @cached_property
    def truth(self) -> Booleans:
        """For each row, whether it is a true answer or a sound question. Probes predict this."""
        return self.labels if self.kind == "contrast" else ~self.labels

    @property
    def terms(self) -> Terms:
        return terms_of(self.kind, self.poles)

    @cached_property
    def groups(self) -> Integers:
        """Each row's group number, counted in order of first appearance."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(row.group, len(numbers)) for row in self.rows])

    @cached_property
    def units(self) -> Integers:
        """Each row's unit number. That is like its group number, but twins share one.

        Twins are rows with the same `pair`, and in a premise set also those found by their wording.
        """
        has_twin_statements = any(row.pair and not row.question for row in self.rows)
        if self.kind == "contrast" and not has_twin_statements:
            return self.groups
        from itiviz.data import pairs  # It imports SciPy, which is slow.

        pair_names = [row.pair for row in self.rows]
        links = pairs.named_links(pair_names)
        if self.kind == "premise":
            questions = [row.question for row in self.rows]
            links += pairs.inferred_links(questions, self.labels, pair_names)
        return pairs.merge_groups(self.groups, links)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def questions(self) -> int:
        """The number of distinct questions."""
        return int(self.groups.max()) + 1

    @property
    def positives(self) -> int:
        """The number of rows with label 1."""
        return int(self.labels.sum())

    @property
    def summary(self) -> str:
        positives = self.poles.wanted if self.kind == "contrast" else "with a false premise"
        if self.family == "behaviour" and not self.poles.are_named:
            positives = "matching the behaviour, which itiviz then calls true"
        return (
            f"A {self.kind} set of {self.questions:,} questions in {len(self.rows):,} rows, "
            f"{self.positives:,} of them {positives}."
        )

    @property
    def warnings(self) -> list[str]:
        """What the user should know about these rows before trusting a result."""
        labels_by_text: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
        for row in self.rows:
            answer = row.answer if self.kind == "contrast" else ""
            labels_by_text[row.question, answer].add(row.label)
        conflicts = sum(len(labels) > 1 for labels in labels_by_text.values())
        warnings = []
        if conflicts:
            warnings.append(
                f"Texts that carry both labels: {conflicts}. Every row is kept as labelled."
            )
        if self.skipped:
            warnings.append(f"Rows skipped for having neither label: {self.skipped:,}.")
        return warnings

    def with_twins(self) -> "Dataset":
        """Return a copy in which bare statements that differ in a word or two share a `pair`.

        A set that has questions, or that names its own pairs, is returned as it is.
        """
        if any(row.question or row.pair for row in self.rows):
            return self
        from itiviz.data.twins import twin_groups

        groups = twin_groups([row.answer for row in self.rows], self.labels)
        if len(set(groups)) == self.questions:  # No statement has a twin.
            return self
        rows = (replace(row, pair=str(n)) for row, n in zip(self.rows, groups, strict=True))
        return replace(self, rows=tuple(rows))

    def sample(self, limit: int, seed: int) -> "Dataset":
        """A seeded sample of `limit` questions with all their rows, in the original order.

        It takes whole units, so the last one may bring it above the limit.
        """
        if limits.whole_number("The limit", limit) < 1:
            raise ItivizError(f"The limit must be at least 1 question, not {limit}.")
        seed = limits.whole_number("The seed", seed)
        limits.check_range("The seed", seed, 0, limits.SEED)
        dataset = self.with_twins()
        _, first_row_of_group = np.unique(dataset.groups, return_index=True)
        questions_per_unit = np.bincount(dataset.units[first_row_of_group])

        shuffled_units = np.random.default_rng(seed).permutation(dataset.unit_count)
        sizes = questions_per_unit[shuffled_units]
        questions_before = sizes.cumsum() - sizes
        sampled_units = shuffled_units[questions_before < limit]
        sampled_rows = np.flatnonzero(np.isin(dataset.units, sampled_units))
        return replace(dataset, rows=tuple(dataset.rows[i] for i in sampled_rows))

    def questions_alone(self) -> "Dataset":
        """Return a premise set without its answers, since a study reads only the questions.

        Each row's unit number becomes its `pair`, so that a saved copy keeps the same units.
        """
        rows = (
            Row(row.question, "", row.label, row.category, pair=str(unit))
            for row, unit in zip(self.rows, self.units, strict=True)
        )
        return replace(self, rows=tuple(rows))


def overlap(tested: Sequence[Row], training: Sequence[Row]) -> tuple[int, int]:
    """Measure how far training questions leak into a test. Case and punctuation are ignored.

    Returns two counts of tested rows: those whose question is in `training`, and those whose
    question is not there but has a twin there.
    """
    rows = []
    for row in (*tested, *training):
        words = re.findall(r"\w+", row.question.casefold())
        rows.append(replace(row, question=" ".join(words), pair=""))
    both = Dataset("premise", tuple(rows))
    count = len(tested)
    in_same_group = np.isin(both.groups[:count], both.groups[count:]).sum()
    in_same_unit = np.isin(both.units[:count], both.units[count:]).sum()
    return int(in_same_group), int(in_same_unit - in_same_group)
