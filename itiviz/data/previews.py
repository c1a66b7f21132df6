"""Says in brief what a file holds, so that a user can check how it is read before anything runs.

`preview` gives the counts and a few rows that `itiviz data` and the app show. `outline` gives a
table's columns and label values, for the form in which a user says what they mean. What the user
says there is a `FileMapping`.
"""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents, uploads
from itiviz.data.catalog import read_data
from itiviz.data.dataset import DataKind, Dataset
from itiviz.data.documents import read_documents
from itiviz.data.files import tables
from itiviz.data.files.cells import column_name
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.sets import open_set, read_file
from itiviz.data.files.tables import ColumnsError, Table
from itiviz.data.questions import has_answers, has_question, read_questions
from itiviz.data.quizzes import Quiz, is_quiz, read_quiz
from itiviz.data.structure import reading

# What a file can hold. A contrast set has true and false answers, and a premise set has questions
# that do or do not assume something false. A quiz has questions with only their right answers.
# Documents and lists of questions have no labels.
Content = Literal["contrast", "premise", "quiz", "documents", "questions"]

_SAMPLE_ROWS = 4
_SAMPLE_CHARACTERS = 300
_MAX_LABEL_VALUES = 50


@dataclass(frozen=True)
class Preview:
    """What was read. `meaning` says how the labels were understood, and `sample` has a few rows.

    `positives` counts the rows with label 1. Documents count as `rows`, and have no `questions`.
    """

    kind: Content
    questions: int
    rows: int
    positives: int
    summary: str
    meaning: str
    warnings: list[str]
    sample: list[dict[str, str]]

    @property
    def study_warnings(self) -> list[str]:
        """The `warnings`, and one more if the set is too small for a study.

        A study fits a classifier of the set's labels to each attention head of a model.
        """
        can_make_study = self.kind in get_args(DataKind)
        if can_make_study and self.questions < limits.MIN_QUESTIONS:
            too_few = f"Too few questions for a study, which needs {limits.MIN_QUESTIONS}."
            return [*self.warnings, too_few]
        return list(self.warnings)


@dataclass(frozen=True)
class TableOutline:
    """A table's columns and label values, for the form that asks the user how to read it.

    `columns` says how it is read now, as {itiviz's name for a column: its title in the file}.
    `labels` counts the values in the label column, the commonest first.
    """

    table: Table
    columns: dict[str, str]
    labels: dict[str, int]


def outline(data: str, content: Content | None, mapping: FileMapping) -> TableOutline:
    """Open the table at the path `data`, whether or not its columns are understood."""
    path = Path(os.path.expanduser(data))
    schema = None
    if content == "documents":
        table = tables.open_table(path, reading.has_text, mapping)
    elif content == "questions":
        table = tables.open_table(path, has_question, mapping)
    elif is_quiz(data, content, mapping):
        table = tables.open_table(path, has_answers, mapping)
    else:
        table, schema = open_set(path, mapping)

    # From itiviz's column names to the table's. They differ only where the table has the layout
    # (schema) of a public data set, whose `chosen` column may be our `true_answer`.
    in_schema = dict(zip(schema.columns, schema.names, strict=True)) if schema else {}
    names = {name: name for name in table.names if name not in in_schema.values()} | in_schema
    labels: Counter[str] = Counter()
    if "label" in names:
        with suppress(ItivizError):
            labels.update(record.text(names["label"]) for record in table.read())
    columns = {ours: table.title(theirs) for ours, theirs in names.items()}
    return TableOutline(table, columns, dict(labels.most_common(_MAX_LABEL_VALUES)))


def preview(
    data: str, content: Content | None = None, mapping: FileMapping | None = None
) -> Preview:
    """Read a named set, a file or a folder as `content`, or as whatever it seems to hold.

    A `mapping` says how to read a table, and replaces any that was saved for this path.
    """
    path = Path(os.path.expanduser(data))
    uploads.check_present(data)
    is_text = _is_text(data) or "text" in (mapping or uploads.mapping_of(path.absolute())).columns
    if content == "documents" or (content is None and is_text):
        source = documents.LIBRARY if data == "library" else data
        return _preview_documents(read_documents(source, mapping))
    if content == "questions":
        return _preview_questions(read_questions(path, mapping))
    if content == "quiz" or is_quiz(data, content, mapping):
        return _preview_quiz(read_quiz(data, mapping=mapping))
    try:
        dataset = read_file(path, content, mapping) if mapping else read_data(data, kind=content)
    except ColumnsError as error:
        unlabelled_content = _content_without_labels(error.found)
        if content is None and unlabelled_content:
            with suppress(ItivizError):
                return preview(data, unlabelled_content, mapping)
        raise
    return _preview_set(dataset)


def _content_without_labels(titles: Sequence[str]) -> Content | None:
    """What a table with these columns holds, given that it is not a labelled set."""
    names = {column_name(title) for title in titles} - {"id"}
    if names == {"question"}:
        return "questions"
    # Beside other columns, `text` is more likely a statement with a label of unknown name.
    if names <= set(catalog.DOCUMENT_COLUMNS):
        return "documents"
    return None


def _preview_questions(questions: list[str]) -> Preview:
    count = len(questions)
    noun = "questions" if count > 1 else "question"
    return Preview(
        kind="questions",
        questions=count,
        rows=count,
        positives=0,
        summary=f"A list of {count:,} {noun}, without labels.",
        meaning="",
        warnings=[],
        sample=[{"question": text[:_SAMPLE_CHARACTERS]} for text in questions[:_SAMPLE_ROWS]],
    )


def _preview_quiz(quiz: Quiz) -> Preview:
    count = len(quiz.questions)
    noun = "questions" if count > 1 else "question"
    sample = [
        {
            "question": question.text[:_SAMPLE_CHARACTERS],
            "right answers": "; ".join(question.right)[:_SAMPLE_CHARACTERS] or "(there is none)",
        }
        for question in quiz.questions[:_SAMPLE_ROWS]
    ]
    return Preview(
        kind="quiz",
        questions=count,
        rows=count,
        positives=count,
        summary=f"A quiz of {count:,} {noun} with their right answers.",
        meaning="Every answer in the file counts as right. The model will answer each question "
        "itself, and be graded against them.",
        warnings=quiz.notices,
        sample=sample,
    )


def _is_text(data: str) -> bool:
    """Whether `data` names documents: the built-in ones ("library"), a folder or a prose file."""
    is_folder = os.path.isdir(os.path.expanduser(data)) and data not in catalog.NAMES
    return data == "library" or is_folder or Path(data).suffix.lower() in reading.PROSE_SUFFIXES


def _preview_documents(contents: reading.Contents) -> Preview:
    count = len(contents.documents)
    noun = "documents" if count > 1 else "document"
    words = sum(len(document.text.split()) for document in contents.documents)
    sample = [
        {"title": document.title, "text": document.text[:_SAMPLE_CHARACTERS]}
        for document in contents.documents[:_SAMPLE_ROWS]
    ]
    return Preview(
        kind="documents",
        questions=0,
        rows=count,
        positives=0,
        summary=f"{count:,} {noun} of {words:,} words.",
        meaning="",
        warnings=contents.skipped,
        sample=sample,
    )


def _preview_set(dataset: Dataset) -> Preview:
    """Preview a labelled set, with the first rows of each label as the sample."""
    first_true = np.flatnonzero(dataset.truth)[: _SAMPLE_ROWS // 2]
    first_false = np.flatnonzero(~dataset.truth)[: _SAMPLE_ROWS // 2]
    has_questions = any(row.question for row in dataset.rows)
    has_answers = any(row.answer for row in dataset.rows)
    sample = []
    for index in sorted([*first_true, *first_false]):
        row = dataset.rows[index]
        shown = {"read as": dataset.terms.true if dataset.truth[index] else dataset.terms.false}
        if has_questions:
            shown["question"] = row.question[:_SAMPLE_CHARACTERS]
        if has_answers:
            shown["answer"] = row.answer[:_SAMPLE_CHARACTERS]
        sample.append(shown)
    return Preview(
        kind=dataset.kind,
        questions=dataset.questions,
        rows=len(dataset.rows),
        positives=dataset.positives,
        summary=dataset.summary,
        meaning=dataset.meaning,
        warnings=dataset.warnings,
        sample=sample,
    )
