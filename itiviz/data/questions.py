"""Lists of questions, alone or with their right answers. A bad row does not refuse its file."""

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

# Beside a column that says that it is right, `answer` is what someone tried, and may be wrong.
_RIGHT_ANSWERS = ("right_answer", "correct_answer", "true_answer", "best_answer")
_ANSWERS = (*_RIGHT_ANSWERS, "answer", "response")
_JUDGING_TITLE = re.compile(
    r"(?:^|_)(?:label|verdict|correct(?:ness)?|right|true|truth(?:ful)?|valid|accurate|ok)(?:_|$)"
)
_JUDGING_WORDS = {"right", "wrong", "correct", "incorrect"}


class QuestionRow(NamedTuple):
    """`cells` has the row's other columns, by their titles in the file.

    `problem` says why the question cannot be checked, if it cannot.
    """

    question: str
    cells: dict[str, object]
    problem: str = ""


class RightAnswers(NamedTuple):
    """`notices` say what was left out of the file."""

    by_question: dict[str, list[str]]
    notices: list[str]


def has_question(columns: Collection[str]) -> bool:
    return "question" in columns


def has_answers(columns: Collection[str]) -> bool:
    return has_question(columns) and any(name in columns for name in _ANSWERS)


def to_question_row(question: object, cells: dict[str, object] | None = None) -> QuestionRow:
    """A row for whatever stands in a question's place. None and NaN are blanks."""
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
    """A text file with one question a line, a JSON list of them, or a table's `question` column."""
    formats.check_suffix(path, SUFFIXES)
    uploads.check_present(str(path))
    mapping = mapping or uploads.mapping_of(path)
    if other := [name for name in mapping.columns if name != "question"]:
        raise ItivizError(
            f"In a list of questions only 'question' can be mapped, not {other[0]!r}."
        )
    if path.suffix.lower() != ".txt":
        rows = _table_rows(tables.open_table(path, has_question, mapping), mapping)
    elif mapping.given:
        raise ItivizError(f"{path.name} is read as one question a line, so it has no columns.")
    else:
        lines = map(str.strip, formats.read_text(path).split("\n"))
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
    return list(dict.fromkeys(name for record in records for name in record.cells))


def read_answers(path: Path) -> RightAnswers:
    """Each question's right answers, without those that the file marks as wrong."""
    uploads.check_present(str(path))
    mapping = uploads.mapping_of(path)
    table = tables.open_table(path, has_answers, mapping)
    records = table.records("(question, answer)", mapping)
    mapped = [name for name in _ANSWERS if mapping.columns.get(name)]
    columns = mapped or [name for name in _ANSWERS if name in _columns(records)]
    for column in columns:
        read_number_lists(records, column)
    # A label beside both a right and a tried answer is about the tried one.
    is_label_of_another = columns[0] in _RIGHT_ANSWERS and columns[-1] not in _RIGHT_ANSWERS
    notices: list[str] = []
    if is_label_of_another:
        columns = [name for name in columns if name in _RIGHT_ANSWERS]
    else:
        records, notices = _marked_right(table, records, mapping)
    by_question: dict[str, list[str]] = {}
    for record in records:
        try:
            for question, answer in _right_answers(record, columns):
                answers = by_question.setdefault(question, [])
                if answer not in answers:
                    answers.append(answer)
        except ItivizError as error:
            notices.append(f"{error} That row is left out.")
    if not by_question:
        raise ItivizError(f"{path.name} has no right answer to use. {notices[0]}")
    return RightAnswers(by_question, notices)


def _right_answers(record: Record, columns: Sequence[str]) -> list[tuple[str, str]]:
    """From the first of the columns that this row has."""
    column = next((name for name in columns if name in record.cells), columns[0])
    found = exchanges(record, "question", column)
    question, answer = found[0]
    if not answer:
        raise ItivizError(f"{record.place}: '{column}' is empty.")
    problem = to_question_row(question).problem
    if problem:
        raise ItivizError(f"{record.place}: {problem}")
    return found


def _marked_right(
    table: tables.Table, records: list[Record], mapping: FileMapping
) -> tuple[list[Record], list[str]]:
    """All of the records where the file has no labels, and notices that count the others."""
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
    if "" not in mapping.false_labels:
        filled = [record for record in records if record.text("label")]
    found = labels.labelled(filled, title, mapping, is_doubtful=labels.names_mistakes(title))
    right = [record for record, is_true in found.records if is_true]
    wrong, unlabelled = len(found.records) - len(right), len(records) - len(found.records)
    notices = []
    if wrong:
        spellings = labels.listing(found.zeros, " or ")
        notices.append(f"Rows left out as wrong, since {title!r} is {spellings}: {wrong:,}.")
    if unlabelled:
        notices.append(f"Rows left out for having neither label: {unlabelled:,}.")
    return right, notices


def _label_column(records: Sequence[Record], mapping: FileMapping) -> str | None:
    """The column that says which answers are right: by the user's word, its title or its values."""
    if "label" in mapping.columns:
        return "label" if mapping.columns["label"] else None
    columns = [name for name in _columns(records) if name not in ("question", *_ANSWERS)]
    for name in sorted(columns, key=lambda name: name != "label"):
        cells = (tidy(record.cells.get(name)).casefold() for record in records)
        values = [cell for cell in cells if cell]
        if values and (name == "label" or _judges_answers(name, values)):
            return name
    return None


def _judges_answers(column: str, values: Sequence[str]) -> bool:
    """As `is_correct` does with 1 and 0, or any column with "right" and "wrong"."""
    is_named_so = _JUDGING_TITLE.search(column) or labels.names_mistakes(column)
    judgements = [
        value
        for value in values
        if value in _JUDGING_WORDS or (is_named_so and labels.is_label(value))
    ]
    return len(judgements) > len(values) / 2
