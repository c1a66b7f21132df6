"""Lists of questions, which have no labels."""

from collections.abc import Mapping
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import uploads
from itiviz.data.files import formats, tables

SUFFIXES = (".txt", *tables.SUFFIXES)


def read_questions(path: Path, columns: Mapping[str, str] | None = None) -> list[str]:
    """A text file with one question a line, or a table with a `question` column.

    `columns` names a table's own column, as in {"question": "Prompt"}.
    """
    formats.check_suffix(path, SUFFIXES)
    columns = columns or uploads.mapping_of(path)
    if other := [name for name in columns if name != "question"]:
        raise ItivizError(
            f"In a list of questions only 'question' can be mapped, not {other[0]!r}."
        )
    if path.suffix.lower() != ".txt":
        records = tables.read_records(path, lambda own: "question" in own, "(question)", columns)
        questions = [record.required("question") for record in records]
    elif columns:
        raise ItivizError(f"{path.name} is read as one question a line, so it has no columns.")
    else:
        questions = list(filter(None, map(str.strip, formats.read_text(path).split("\n"))))
    if not questions:
        raise ItivizError(f"{path.name} is empty.")
    limits.check_rows(path.name, len(questions))
    return questions
