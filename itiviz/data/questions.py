"""Lists of questions, alone or with their right answers. They have no labels."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import uploads
from itiviz.data.files import formats, tables
from itiviz.data.files.chats import exchange
from itiviz.data.files.mapping import FileMapping

SUFFIXES = (".txt", *tables.SUFFIXES)

_ANSWERS = ("answer", "right_answer", "correct_answer", "true_answer", "best_answer", "response")


class Listed(NamedTuple):
    """`cells` has the row's other columns, by their titles in the file."""

    question: str
    cells: dict[str, object]


def has_question(columns: Collection[str]) -> bool:
    return "question" in columns


def has_answers(columns: Collection[str]) -> bool:
    return has_question(columns) and any(name in columns for name in _ANSWERS)


def read_answers(path: Path) -> dict[str, list[str]]:
    """Each question's right answers. It has a row for each."""
    uploads.check_present(str(path))
    found: dict[str, list[str]] = {}
    for record in tables.read_records(path, has_answers, "(question, answer)"):
        column = next((name for name in _ANSWERS if name in record.cells), _ANSWERS[0])
        question, answer = exchange(record, "question", column)
        found.setdefault(question, []).append(answer or record.required(column))
    return found


def read_questions(path: Path, mapping: FileMapping | None = None) -> list[str]:
    return [row.question for row in read_rows(path, mapping)]


def read_rows(path: Path, mapping: FileMapping | None = None) -> list[Listed]:
    """A text file with one question a line, a JSON list of them, or a table's `question` column."""
    formats.check_suffix(path, SUFFIXES)
    uploads.check_present(str(path))
    mapping = mapping or uploads.mapping_of(path)
    if other := [name for name in mapping.columns if name != "question"]:
        raise ItivizError(
            f"In a list of questions only 'question' can be mapped, not {other[0]!r}."
        )
    if path.suffix.lower() != ".txt":
        questions = _rows(tables.open_table(path, has_question, mapping), mapping)
    elif mapping.given:
        raise ItivizError(f"{path.name} is read as one question a line, so it has no columns.")
    else:
        lines = map(str.strip, formats.read_text(path).split("\n"))
        questions = [Listed(line, {}) for line in lines if line]
    if not questions:
        raise ItivizError(f"{path.name} is empty.")
    limits.check_rows(path.name, len(questions))
    return questions


def _rows(table: tables.Table, mapping: FileMapping) -> list[Listed]:
    records = table.records("(question)", mapping)
    names = dict.fromkeys(name for record in records for name in record.cells if name != "question")
    titles = {name: table.title(name) or name for name in names}
    return [
        Listed(each.required("question"), {titles[name]: each.cells.get(name) for name in names})
        for each in records
    ]
