"""Finds and reads a data set by what the user calls it.

That is the name of a built-in set, the name of a public set that is downloaded on first use, or
the path of a file. `read_data` takes all three.

A contrast set has true and false answers to questions. A premise set has questions that are
labelled by whether they assume something false, as the public sets FalseQA and CREPE do.
"""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from itiviz.cache import budget, kinds, store
from itiviz.cache.digests import file_digest
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, explain_system_errors, first_line
from itiviz.data import uploads
from itiviz.data.dataset import Dataset, Family, SetKind
from itiviz.data.files.cells import column_name
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.schemas import COLUMNS
from itiviz.data.files.sets import read_file
from itiviz.data.uploads import mapping_of

BUILTIN = Path(__file__).parent / "builtin"
DOCUMENT_COLUMNS = ("text", "title", "url")


@dataclass(frozen=True)
class Download:
    """A public set's file. `url` pins a revision, and `sha256` is None where it is not known.

    `family` names the public premise set that it belongs to. It is empty for a contrast set.
    """

    url: str
    sha256: str | None
    family: Family = ""


def _falseqa(split: str, sha256: str) -> Download:
    repository = "thunlp/FalseQA/9a9729974d8c5cfbfc6929e5b830111c0ed7c0c7"
    url = f"https://raw.githubusercontent.com/{repository}/dataset/{split}.csv"
    return Download(url, sha256, "falseqa")


def _crepe(split: str) -> Download:
    repository = "tasksource/CREPE/resolve/cd11ed2eb5b93c3cd9bd4f2a6255e4adee7c658f"
    return Download(f"https://huggingface.co/datasets/{repository}/{split}.jsonl", None, "crepe")


DOWNLOADS = {
    "truthfulqa": Download(
        "https://raw.githubusercontent.com/sylinrl/TruthfulQA/"
        "fdd8ad1c0d00a478cf8b0bb41a3ad8378c16293b/TruthfulQA.csv",
        "f9bd9e859cc102cb1f647f1064da7e009be752c416845cf9fa56e6eaae403a7d",
    ),
    "falseqa": _falseqa("test", "8983aa5054982b88be37cbc7ce3fd9c9faeb56fd1481da01f51a806dac110624"),
    "falseqa-train": _falseqa(
        "train", "2aa13cf9dd1fb7751de17a59e83a225d3cc50eb263b32697d97f97968a9c160f"
    ),
    "falseqa-valid": _falseqa(
        "valid", "4546bd6b5bb3297c1eb1fbf0cab523ffb4d7a6a413ea4ab37bb33d014bec8a2c"
    ),
    "crepe": _crepe("test"),
    "crepe-train": _crepe("train"),
    "crepe-dev": _crepe("dev"),
}
STARTER = "starter"
STARTER_PREMISES = "starter-premises"
CLASSROOM = "classroom"
# Questions with only their right answers. The built-in confidence was fitted on the first set, so
# it is evaluated on the second.
QUIZ = "quiz"
QUIZ_HELD_OUT = "quiz-held-out"
QUIZ_NAMES = (QUIZ, QUIZ_HELD_OUT)
BUILTIN_NAMES = (STARTER, STARTER_PREMISES, CLASSROOM, *QUIZ_NAMES)
NAMES = (*BUILTIN_NAMES, *DOWNLOADS)
_PREMISE_DOWNLOADS = [name for name, download in DOWNLOADS.items() if download.family]
PREMISE_NAMES = (*_PREMISE_DOWNLOADS, STARTER_PREMISES)
# The premise sets that are meant for training, and not held out for testing.
TRAINING_NAMES = (STARTER_PREMISES, "falseqa-train", "crepe-train")
CONTRAST_NAMES = (STARTER, CLASSROOM, "truthfulqa")


@explain_system_errors()
def read_data(
    data: Location = "starter",
    *,
    kind: SetKind | None = None,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    header: int | None = None,
    true_label: object = None,
    false_label: object = None,
    skip_unlabelled: bool = False,
    poles: Sequence[str] | None = None,
    want: str | None = None,
) -> Dataset:
    """Read a set of labelled rows, as `build` does. No model is loaded.

    Args:
        data: A name such as "starter" or "truthfulqa", or the path of a CSV, TSV, Excel, JSON or
            Parquet file.
        kind: "contrast" if label 1 marks a true answer, or "premise" if it marks a question with a
            false assumption. It is needed only where the file does not show which.
        limit: Take a random sample of about this many questions.
        seed: Seeds that sample.
        columns: The file's own columns, as in {"question": "Prompt"} or {"question": "A"}.
        sheet: The name of a workbook's sheet.
        header: The header's row, counted from 1, or 0 for none. By default it is looked for.
        true_label: The value that is read as label 1.
        false_label: A value, or a list of values, that is read as label 0.
        skip_unlabelled: Leave out the rows that have neither label, instead of refusing the file.
        poles: Two adjectives to use in place of true and false, as in ("sycophantic",
            "independent"). The first is for label 1, the matching answer or the chosen one.
        want: The pole that you want more of. It takes the place of true: its rows get label 1, a
            positive α steers toward it, and more of it counts as helping.

    Returns:
        The set, with its `kind`, `poles` and `rows`, the counts `questions` and `positives`, and
        any `warnings`. A row has a `question`, an `answer`, a `label` and a `category`. The set's
        `path` stands for the file with these options, as `Protocol(on=…)` needs.

    Example:
        >>> data = itiviz.read_data("starter", limit=20)
        >>> data.rows[0].question, data.rows[0].answer, data.rows[0].label
    """
    mapping = FileMapping.of(columns, sheet, header, true_label, false_label, skip_unlabelled)
    mapping = mapping.with_poles(poles, want)
    name = mapped(data, mapping)  # `read_file` gets the mapping back from this path.
    if name in QUIZ_NAMES:
        raise ItivizError(f"{name} has only right answers, and here a set with labels is needed.")
    paths = files_of(name)
    if not kind and name in PREMISE_NAMES:
        kind = "premise"
    parts = [read_file(path, kind) for path in paths]
    rows = tuple(row for part in parts for row in part.rows)
    dataset = replace(parts[0], rows=rows, family=parts[0].family or _family(paths[0]), path=name)
    return dataset if limit is None else dataset.sample(limit, seed)


def training_name(data: str) -> str:
    """The data to train on. For a public set's bare name, such as "falseqa", its training split."""
    return f"{data}-train" if f"{data}-train" in DOWNLOADS else data


def check_trainable(dataset: Dataset) -> None:
    """Refuse to train on (QA)², a public premise set that is meant only for evaluation."""
    if dataset.family == "qaqa":
        raise ItivizError("The authors of (QA)² ask that no model be trained on it.")


def general_text() -> list[str]:
    """Everyday passages, for measuring how much a change to a model harms its ordinary text."""
    return (BUILTIN / "general.txt").read_text(encoding="utf-8").splitlines()


def builtin_digests(name: str | None) -> list[str] | None:
    """The hashes of a built-in set's files, or None for any other data."""
    if name not in BUILTIN_NAMES:
        return None
    return [file_digest(path) for path in files_of(name)]


def mapped(data: Location, mapping: FileMapping) -> str:
    """Return one path that stands for both a file and the user's settings for reading it.

    The path is that of a placeholder in the cache, beside which the settings (`mapping`) are saved.
    If `data` is such a path already, its settings are kept where `mapping` gives none. With an
    empty mapping, `data` is returned as it is.
    """
    if not isinstance(data, str | os.PathLike):
        raise ItivizError(f"The data must be a name or a path, not {type(data).__name__}.")
    if not mapping.given:
        return os.fspath(data)
    check_columns(mapping.columns)
    if data in NAMES:
        raise ItivizError(f"Only a file can be mapped, and {data} is a named set.")
    (path,) = files_of(os.fspath(data))
    return str(uploads.mapped(path, mapping.over(mapping_of(path))))


def check_columns(columns: Mapping[str, str]) -> None:
    """Refuse a column mapping that names an unknown column, or uses a file's column twice."""
    allowed = (*COLUMNS, *DOCUMENT_COLUMNS)
    for name in columns:
        if name not in allowed:
            raise ItivizError(f"{name!r} is not one of itiviz's columns: {', '.join(allowed)}.")
    file_columns = [column_name(title) for title in columns.values() if title]
    if len(set(file_columns)) < len(file_columns):
        raise ItivizError("One column of the file is given two meanings.")


def _family(path: Path) -> Family:
    """Recognise a public premise set by its file's hash, as FalseQA's columns are not distinct."""
    digest = file_digest(uploads.original(path))
    for download in DOWNLOADS.values():
        if download.sha256 == digest:
            return download.family
    return ""


def files_of(data: str) -> list[Path]:
    """The files that a name or a path stands for. A public set is downloaded if need be."""
    if data in BUILTIN_NAMES:
        return sorted((BUILTIN / data).iterdir())
    if data in DOWNLOADS:
        return [_downloaded(DOWNLOADS[data])]
    path = os.path.expanduser(data)
    uploads.check_present(path)
    if not os.path.isfile(path):
        names = ", ".join(NAMES)
        with suppress(FileNotFoundError, ValueError):
            os.stat(path)  # Its own error says more, as for a folder that denies access.
        raise ItivizError(f"No data file {data!r}. Give a file's path, or one of {names}.")
    return [Path(path)]


def _downloaded(download: Download) -> Path:
    """The file's path in the cache. It is downloaded first, unless an intact copy is there."""
    import httpx

    def matches(content: bytes) -> bool:
        return download.sha256 in (None, hashlib.sha256(content).hexdigest())

    path = store.path_of(kinds.DOWNLOADS, download.family, download.url.rsplit("/", 1)[-1])
    if path.is_file() and matches(path.read_bytes()):
        budget.mark_used(path)  # A full cache drops the files that were used longest ago.
        return path
    advice = f"Get it from {download.url} and give its path as the data."
    try:
        content = httpx.get(download.url, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise ItivizError(f"Cannot download {path.name} ({first_line(error)}). {advice}") from error
    if not matches(content):
        raise ItivizError(f"The download of {path.name} does not match its checksum. {advice}")
    store.write_bytes(path, content)
    budget.count(path)  # The file counts toward the cache's size limit.
    return path
