"""Reads three kinds of file that hold questions, but are not data sets with true and false labels.

- `read_rows` reads a list of questions, which `itiviz check --file` checks for false assumptions.
- `read_answer_rows` reads questions with anyone's answers, which `itiviz score` gives a confidence.
- `read_answers` reads questions with their right answers, by which a model's own are graded.

In all, a bad row is reported and the rest of the file is still used. A `mapping` is what the user
has said about how to read the file, such as `--column question=Prompt`. Where none is passed, the
one that was saved for the path is used. A `Record` is one row of the file.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data import uploads
from itiviz.data.files import formats, labels, tables
from itiviz.data.files.cells import Record, is_blank, read_number_lists, tidy
from itiviz.data.files.chats import exchanges
from itiviz.data.files.mapping import FileMapping

SUFFIXES = (".txt", *tables.SUFFIXES)

# The columns that may hold answers, in order of preference. In a file that has one of the first
# group, a plain `answer` column holds someone's attempt, which may be wrong.
_RIGHT_ANSWER_COLUMNS = ("right_answer", "correct_answer", "true_answer", "best_answer")
ANSWER_COLUMNS = (*_RIGHT_ANSWER_COLUMNS, "answer", "answers", "response")
ALIASES_COLUMN = "aliases"  # Other ways to write the right answer.
# A label column says which answers are right. It is recognised by a title that has one of these as
# a whole word, like `is_correct` or `verdict`, or by values from `_LABEL_WORDS`.
_LABEL_TITLE = re.compile(
    r"(?:^|_)(?:label|verdict|correct(?:ness)?|right|true|truth(?:ful)?|valid|accurate|ok)(?:_|$)"
)
_LABEL_WORDS = {"right", "wrong", "correct", "incorrect"}


class QuestionRow(NamedTuple):
    """One question of a list. `cells` has the row's other columns, by their titles in the file.

    `problem` says why the question cannot be checked, if it cannot.
    """

    question: str
    cells: dict[str, object]
    problem: str = ""


class AnswerRow(NamedTuple):
    """A question and one answer to it. `cells` and `problem` are as in a `QuestionRow`."""

    question: str
    answer: str
    cells: dict[str, object]
    problem: str = ""


class RightAnswers(NamedTuple):
    """Each question's right answers, and `notices` that say what was left out of the file.

    A question whose answer is an empty list has none, as when it asks about an invented thing.
    """

    by_question: dict[str, list[str]]
    notices: list[str]


def has_question(columns: Collection[str]) -> bool:
    return "question" in columns


def has_answers(columns: Collection[str]) -> bool:
    return has_question(columns) and any(name in columns for name in ANSWER_COLUMNS)


def to_question_row(question: object, cells: dict[str, object] | None = None) -> QuestionRow:
    """Make a row of any value, noting its `problem` if it is no usable question. NaN is blank."""
    text = "" if is_blank([question]) else str(question)
    problem = ""
    if text and not isinstance(question, str):
        problem = f"The question must be text, not {type(question).__name__}."
    else:
        try:
            limits.checked_question(text)
        except ItivizError as error:
            problem = str(error)
    return QuestionRow(encodable(text), cells or {}, problem)


def read_questions(path: Path, mapping: FileMapping | None = None) -> list[str]:
    return [row.question for row in read_rows(path, mapping)]


def read_rows(path: Path, mapping: FileMapping | None = None) -> list[QuestionRow]:
    """Read a text file with one question a line, a JSON list, or a table's `question` column."""
    formats.check_suffix(path, SUFFIXES)
    uploads.check_present(str(path))
    mapping = mapping or uploads.mapping_of(path)
    for name in mapping.columns:
        if name != "question":
            raise ItivizError(
                f"In a list of questions only 'question' can be mapped, not {name!r}."
            )
    if path.suffix.lower() != ".txt":
        rows = _table_rows(tables.open_table(path, has_question, mapping), mapping)
    elif mapping.given:
        raise ItivizError(f"{path.name} is read as one question a line, so it has no columns.")
    else:
        lines = [line.strip() for line in formats.read_text(path).split("\n")]
        rows = [to_question_row(line) for line in lines if line]
    if not rows:
        raise ItivizError(f"{path.name} is empty.")
    if not any(row.question for row in rows):
        raise ItivizError(f"Every question in {path.name} is empty.")
    limits.check_rows(path.name, len(rows))
    return rows


def _table_rows(table: tables.Table, mapping: FileMapping) -> list[QuestionRow]:
    records = table.records("(question)", mapping)
    names = [name for name in _columns(records) if name != "question"]
    titles = {name: table.title(name) or name for name in names}
    rows = []
    for record in records:
        question = record.cells.get("question")
        if not isinstance(question, list | dict):
            question = tidy(question)
        cells = {titles[name]: record.cells.get(name) for name in names}
        rows.append(to_question_row(question, cells))
    return rows


def _columns(records: Sequence[Record]) -> list[str]:
    """The names of all the records' columns, in order of first appearance."""
    return list(dict.fromkeys(name for record in records for name in record.cells))


def read_answer_rows(path: Path) -> list[AnswerRow]:
    """Read a table's questions and answers. A cell that lists several gives a row for each.

    If the table has both right answers and someone's attempts, the attempts are read.
    """
    uploads.check_present(str(path))
    mapping = uploads.mapping_of(path)
    table = tables.open_table(path, has_answers, mapping)
    records = table.records("(question, answer)", mapping)
    attempts_first = sorted(ANSWER_COLUMNS, key=lambda name: name in _RIGHT_ANSWER_COLUMNS)
    mapped = [name for name in attempts_first if mapping.columns.get(name)]
    column = (mapped or [name for name in attempts_first if name in table.names])[0]
    read_number_lists(records, column)
    other_columns = [name for name in _columns(records) if name not in ("question", column)]
    rows = []
    for record in records:
        cells = {table.title(name) or name: record.cells.get(name) for name in other_columns}
        try:
            rows += [AnswerRow(*pair, cells) for pair in exchanges(record, "question", column)]
        except ItivizError as error:
            question, answer = (tidy(record.cells.get(name)) for name in ("question", column))
            rows.append(AnswerRow(question, answer, cells, problem=str(error)))
    limits.check_rows(path.name, len(rows))
    return rows


def read_answers(path: Path, mapping: FileMapping | None = None) -> RightAnswers:
    """Each question's right answers, without those that the file marks as wrong."""
    uploads.check_present(str(path))
    mapping = mapping or uploads.mapping_of(path)
    table = tables.open_table(path, has_answers, mapping)
    records = table.records("(question, answer)", mapping)
    mapped = [name for name in ANSWER_COLUMNS if mapping.columns.get(name)]
    columns = mapped or [name for name in ANSWER_COLUMNS if name in _columns(records)]
    if not columns:  # The header has an answer column, and every row ends before it.
        raise ItivizError(f"{path.name} has no right answer to use. Every answer is empty.")
    for column in columns:
        read_number_lists(records, column)  # This turns cells like "[1968, 1970]" into lists.
    # If the file has both right answers and attempts, any label is about the attempts. So the
    # labels are ignored, and only the right answers are read.
    has_right_answers_and_attempts = (
        columns[0] in _RIGHT_ANSWER_COLUMNS and columns[-1] not in _RIGHT_ANSWER_COLUMNS
    )
    notices: list[str] = []
    if has_right_answers_and_attempts:
        columns = [name for name in columns if name in _RIGHT_ANSWER_COLUMNS]
    else:
        records, notices = _marked_right(table, records, mapping)
    by_question: dict[str, list[str]] = {}
    for record in records:
        try:
            question, answers = _right_answers(record, columns)
        except ItivizError as error:
            notices.append(f"{error} That row is left out.")
            continue
        earlier_answers = by_question.get(question, [])
        by_question[question] = list(dict.fromkeys(earlier_answers + answers))
    if not by_question:
        raise ItivizError(f"{path.name} has no right answer to use. {notices[0]}")
    return RightAnswers(by_question, notices)


def _right_answers(record: Record, columns: Sequence[str]) -> tuple[str, list[str]]:
    """A record's question and its answers, from the first of the answer columns that it has."""
    column = next((name for name in columns if name in record.cells), columns[0])
    pairs = exchanges(record, "question", column)  # A cell may list several answers.
    question, _ = pairs[0]
    answers = [answer for _, answer in pairs if answer]
    if not answers and record.structure(column) != []:
        raise ItivizError(f"{record.place}: '{column}' is empty.")
    problem = to_question_row(question).problem
    if problem:
        raise ItivizError(f"{record.place}: {problem}")
    return question, answers + record.texts(ALIASES_COLUMN, separator=";")


def _marked_right(
    table: tables.Table, records: list[Record], mapping: FileMapping
) -> tuple[list[Record], list[str]]:
    """The records whose label says that they are right, and notices that count the others.

    In a file without labels, every record is right.
    """
    column = _label_column(records, mapping)
    if column is None:
        if mapping.true_label is not None or mapping.false_labels:
            raise ItivizError(
                f"{table.file} is read without a label column, so no value can be true.",
                flags="Name it, as in --column label=Verdict.",
            )
        return records, []
    title = table.title(column) or column
    for record in records:
        record.cells["label"] = record.cells.get(column)
    filled = records
    if "" not in mapping.false_labels:  # The user can say that a blank label means "wrong".
        filled = [record for record in records if record.text("label")]
    # Under a title like `is_wrong`, 1 may mark a wrong answer, so the user has to say which does.
    may_be_inverted = labels.names_mistakes(title)
    parsed = labels.parse_labels(filled, title, mapping, may_be_inverted=may_be_inverted)
    right = [record for record, is_true in parsed.records if is_true]
    wrong = len(parsed.records) - len(right)
    unlabelled = len(records) - len(parsed.records)
    notices = []
    if wrong:
        spellings = labels.quoted_list(parsed.false_spellings, " or ")
        notices.append(f"Rows left out as wrong, since {title!r} is {spellings}: {wrong:,}.")
    if unlabelled:
        notices.append(f"Rows left out for having neither label: {unlabelled:,}.")
    return right, notices


def _label_column(records: Sequence[Record], mapping: FileMapping) -> str | None:
    """The column that the user names as the label, or else the first that looks like one."""
    if "label" in mapping.columns:
        return "label" if mapping.columns["label"] else None
    columns = [name for name in _columns(records) if name not in ("question", *ANSWER_COLUMNS)]
    for name in sorted(columns, key=lambda name: name != "label"):  # `label` is tried first.
        cells = (tidy(record.cells.get(name)).casefold() for record in records)
        values = [cell for cell in cells if cell]
        if values and (name == "label" or _looks_like_labels(name, values)):
            return name
    return None


def _looks_like_labels(column: str, values: Sequence[str]) -> bool:
    """Whether most values are "right" or "wrong", or are 1 or 0 under a title like `is_correct`."""
    has_label_title = _LABEL_TITLE.search(column) or labels.names_mistakes(column)
    judgements = [
        value
        for value in values
        if value in _LABEL_WORDS or (has_label_title and labels.is_label(value))
    ]
    return len(judgements) > len(values) / 2
