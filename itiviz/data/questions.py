"""Lists of questions, which have no labels."""

from collections.abc import Collection
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import uploads
from itiviz.data.files import formats, tables
from itiviz.data.files.mapping import FileMapping

SUFFIXES = (".txt", *tables.SUFFIXES)


def has_question(columns: Collection[str]) -> bool:
    return "question" in columns


def read_questions(path: Path, mapping: FileMapping | None = None) -> list[str]:
    """A text file with one question a line, a JSON list of them, or a table's `question` column."""
    formats.check_suffix(path, SUFFIXES)
    uploads.check_present(str(path))
    mapping = mapping or uploads.mapping_of(path)
    if other := [name for name in mapping.columns if name != "question"]:
        raise ItivizError(
            f"In a list of questions only 'question' can be mapped, not {other[0]!r}."
        )
    if path.suffix.lower() != ".txt":
        records = tables.open_table(path, has_question, mapping).records("(question)", mapping)
        questions = [record.required("question") for record in records]
    elif mapping.given:
        raise ItivizError(f"{path.name} is read as one question a line, so it has no columns.")
    else:
        questions = list(filter(None, map(str.strip, formats.read_text(path).split("\n"))))
    if not questions:
        raise ItivizError(f"{path.name} is empty.")
    limits.check_rows(path.name, len(questions))
    return questions
