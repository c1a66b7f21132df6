"""What a set or a collection holds, in brief, for a look before anything runs."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents, uploads
from itiviz.data.dataset import Dataset
from itiviz.data.documents import Document
from itiviz.data.files import tables
from itiviz.data.files.tables import ColumnsError

Content = Literal["contrast", "premise", "documents"]

_SHOWN, _CHARACTERS = 4, 300


@dataclass(frozen=True)
class Preview:
    """A collection has a row for each document, and no questions."""

    kind: Content
    questions: int
    rows: int
    positives: int
    summary: str
    warnings: list[str]
    sample: list[dict[str, str]]


def preview(data: str, content: Content | None = None) -> Preview:
    is_text = _is_text(data) or "text" in uploads.mapping_of(Path(data).absolute())
    if content == "documents" or (content is None and is_text):
        found = documents.library() if data == "library" else documents.read_documents(data)
        return _of_documents(found)
    try:
        return _of_set(catalog.read_data(data, kind=content))
    except ColumnsError as error:
        # Beside other columns, `text` is more likely a statement with a label of unknown name.
        unknown = set(map(tables.column_name, error.found)) - {"id", *catalog.DOCUMENT_COLUMNS}
        if content is None and not unknown:
            with suppress(ItivizError):
                return preview(data, "documents")
        raise


def _is_text(data: str) -> bool:
    is_folder = os.path.isdir(os.path.expanduser(data)) and data not in catalog.NAMES
    return data == "library" or is_folder or Path(data).suffix.lower() in documents.TEXT_SUFFIXES


def _of_documents(found: list[Document]) -> Preview:
    words = sum(len(document.text.split()) for document in found)
    summary = f"{len(found):,} document{'s' * (len(found) > 1)} of {words:,} words."
    sample = [{"title": d.title, "text": d.text[:_CHARACTERS]} for d in found[:_SHOWN]]
    return Preview("documents", 0, len(found), 0, summary, [], sample)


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
    warnings = dataset.warnings
    if dataset.questions < limits.MIN_QUESTIONS:
        warnings.append(f"Too few questions for a study, which needs {limits.MIN_QUESTIONS}.")
    counts = dataset.questions, len(dataset.rows), dataset.positives
    return Preview(dataset.kind, *counts, dataset.summary, warnings, sample)
