"""What a set or a collection holds, in brief, for a look before anything runs."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents, uploads
from itiviz.data.catalog import read_data
from itiviz.data.dataset import TERMS, Dataset
from itiviz.data.documents import read_documents
from itiviz.data.files import tables
from itiviz.data.files.cells import column_name
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.sets import open_set, read_file
from itiviz.data.files.tables import ColumnsError, Table
from itiviz.data.questions import has_question, read_questions
from itiviz.data.structure import reading

Content = Literal["contrast", "premise", "documents", "questions"]

_SHOWN, _CHARACTERS, _VALUES = 4, 300, 50


@dataclass(frozen=True)
class Preview:
    """A collection has a row for each document, and no questions."""

    kind: Content
    questions: int
    rows: int
    positives: int
    summary: str
    meaning: str
    warnings: list[str]
    sample: list[dict[str, str]]

    @property
    def for_a_study(self) -> list[str]:
        """Its warnings, and any that only a study has."""
        is_short = self.kind in TERMS and self.questions < limits.MIN_QUESTIONS
        short = f"Too few questions for a study, which needs {limits.MIN_QUESTIONS}."
        return [*self.warnings, *[short] * is_short]


@dataclass(frozen=True)
class TableOutline:
    """A table's parts, for choosing among. `columns` has the titles that our names now stand for.

    `labels` counts the values in the label column, the commonest first.
    """

    table: Table
    columns: dict[str, str]
    labels: dict[str, int]


def outline(data: str, content: Content | None, mapping: FileMapping) -> TableOutline:
    path, schema = Path(os.path.expanduser(data)), None
    if content in ("documents", "questions"):
        has = reading.has_text if content == "documents" else has_question
        table = tables.open_table(path, has, mapping)
    else:
        table, schema = open_set(path, mapping)
    own = dict(zip(schema.columns, schema.names, strict=True)) if schema else {}
    names = {name: name for name in table.names if name not in own.values()} | own
    labels: Counter[str] = Counter()
    with suppress(ItivizError):
        labels.update(r.text(names["label"]) for r in (table.read() if "label" in names else ()))
    columns = {ours: table.title(theirs) for ours, theirs in names.items()}
    return TableOutline(table, columns, dict(labels.most_common(_VALUES)))


def preview(
    data: str, content: Content | None = None, mapping: FileMapping | None = None
) -> Preview:
    """A `mapping` is for a table, and replaces its own."""
    path = Path(os.path.expanduser(data))
    uploads.check_present(data)
    is_text = _is_text(data) or "text" in (mapping or uploads.mapping_of(path.absolute())).columns
    if content == "documents" or (content is None and is_text):
        return _of_documents(
            read_documents(documents.LIBRARY if data == "library" else data, mapping)
        )
    if content == "questions":
        return _of_questions(read_questions(path, mapping))
    try:
        return _of_set(
            read_file(path, content, mapping) if mapping else read_data(data, kind=content)
        )
    except ColumnsError as error:
        # Beside other columns, `text` is more likely a statement with a label of unknown name.
        found = set(map(column_name, error.found)) - {"id"}
        if content is None and (found == {"question"} or found <= {*catalog.DOCUMENT_COLUMNS}):
            with suppress(ItivizError):
                return preview(data, "questions" if "question" in found else "documents", mapping)
        raise


def _of_questions(questions: list[str]) -> Preview:
    count, sample = len(questions), [{"question": q[:_CHARACTERS]} for q in questions[:_SHOWN]]
    summary = f"A list of {count:,} question{'s' * (count > 1)}, without labels."
    return Preview("questions", count, count, 0, summary, "", [], sample)


def _is_text(data: str) -> bool:
    is_folder = os.path.isdir(os.path.expanduser(data)) and data not in catalog.NAMES
    return data == "library" or is_folder or Path(data).suffix.lower() in reading.PROSE_SUFFIXES


def _of_documents(contents: reading.Contents) -> Preview:
    found, skipped = contents
    words = sum(len(document.text.split()) for document in found)
    summary = f"{len(found):,} document{'s' * (len(found) > 1)} of {words:,} words."
    sample = [{"title": d.title, "text": d.text[:_CHARACTERS]} for d in found[:_SHOWN]]
    return Preview("documents", 0, len(found), 0, summary, "", skipped, sample)


def _of_set(dataset: Dataset) -> Preview:
    """The sample holds the first rows of each label."""
    terms, truth = dataset.terms, dataset.truth
    shown = sorted(i for side in (truth, ~truth) for i in side.nonzero()[0][: _SHOWN // 2])
    columns = [c for c in ("question", "answer") if any(getattr(r, c) for r in dataset.rows)]
    sample = [
        {"read as": terms.true if truth[i] else terms.false}
        | {column: getattr(dataset.rows[i], column)[:_CHARACTERS] for column in columns}
        for i in shown
    ]

    counts = dataset.questions, len(dataset.rows), dataset.positives
    return Preview(
        dataset.kind, *counts, dataset.summary, dataset.meaning, dataset.warnings, sample
    )
