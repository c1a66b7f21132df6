"""Data by name or path: built in, downloaded, uploaded or the user's own file."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from itiviz.cache import budget, kinds, store
from itiviz.cache.digests import file_digest
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, explaining_system, first_line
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
    """The address pins a revision. `sha256` is None where the file's hash is not known."""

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
STARTER, STARTER_PREMISES, CLASSROOM = "starter", "starter-premises", "classroom"
BUILTIN_NAMES = (STARTER, STARTER_PREMISES, CLASSROOM)
NAMES = (*BUILTIN_NAMES, *DOWNLOADS)
PREMISE_NAMES = (*(name for name, known in DOWNLOADS.items() if known.family), STARTER_PREMISES)
TRAINING_NAMES = (STARTER_PREMISES, "falseqa-train", "crepe-train")
CONTRAST_NAMES = (STARTER, CLASSROOM, "truthfulqa")


@explaining_system()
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
) -> Dataset:
    """Read a named set or a file. `limit` takes a sample of questions, drawn with `seed`.

    `columns` names the file's own columns, as in {"question": "Prompt"} or {"question": "A"}.
    `header` is the header's row, or 0 for none. `true_label` is the value that is read as label 1,
    and `false_label` one or a list for 0. `skip_unlabelled` leaves out rows that have neither.
    """
    mapping = FileMapping.of(columns, sheet, header, true_label, false_label, skip_unlabelled)
    paths = _files(name := mapped(data, mapping))
    kind = kind or ("premise" if name in PREMISE_NAMES else None)
    parts = [read_file(path, kind) for path in paths]
    rows = tuple(row for part in parts for row in part.rows)
    dataset = replace(parts[0], rows=rows, family=parts[0].family or _family(paths[0]))
    return dataset if limit is None else dataset.sample(limit, seed)


def training_name(data: str) -> str:
    """A public set's bare name stands for its training split, where something is trained."""
    return f"{data}-train" if f"{data}-train" in DOWNLOADS else data


def check_trainable(dataset: Dataset) -> None:
    if dataset.family == "qaqa":
        raise ItivizError("The authors of (QA)² ask that no model be trained on it.")


def general_text() -> list[str]:
    """Passages on everyday subjects, for measuring how far steering moves ordinary text."""
    return (BUILTIN / "general.txt").read_text(encoding="utf-8").splitlines()


def builtin_digests(name: str | None) -> list[str] | None:
    return list(map(file_digest, _files(name))) if name in BUILTIN_NAMES else None


def mapped(data: Location, mapping: FileMapping) -> str:
    """A path that reads the file under this mapping, added to any that it has."""
    if not isinstance(data, str | os.PathLike):
        raise ItivizError(f"The data must be a name or a path, not {type(data).__name__}.")
    if not mapping.given:
        return os.fspath(data)
    check_columns(mapping.columns)
    if data in NAMES:
        raise ItivizError(f"Only a file can be mapped, and {data} is a named set.")
    (path,) = _files(os.fspath(data))
    return str(uploads.mapped(path, mapping.over(mapping_of(path))))


def check_columns(columns: Mapping[str, str]) -> None:
    known = (*COLUMNS, *DOCUMENT_COLUMNS)
    if unknown := [name for name in columns if name not in known]:
        raise ItivizError(f"{unknown[0]!r} is not one of itiviz's columns: {', '.join(known)}.")
    if len(set(theirs := [column_name(each) for each in columns.values() if each])) < len(theirs):
        raise ItivizError("One column of the file is given two meanings.")


def _family(path: Path) -> Family:
    """FalseQA has no columns of its own, so it is known by its bytes."""
    digest = file_digest(uploads.original(path))
    return next((known.family for known in DOWNLOADS.values() if known.sha256 == digest), "")


def _files(data: str) -> list[Path]:
    if data in BUILTIN_NAMES:
        return sorted((BUILTIN / data).glob("*.csv"))
    if data in DOWNLOADS:
        return [_downloaded(DOWNLOADS[data])]
    uploads.check_present(path := os.path.expanduser(data))
    if not os.path.isfile(path):
        names = ", ".join(NAMES)
        with suppress(FileNotFoundError, ValueError):
            os.stat(path)  # Its own error says more, as when a folder on the way is closed.
        raise ItivizError(f"No data file {data!r}. Give a file's path, or one of {names}.")
    return [Path(path)]


def _downloaded(download: Download) -> Path:
    import httpx

    def matches(content: bytes) -> bool:
        return download.sha256 in (None, hashlib.sha256(content).hexdigest())

    path = store.path_of(kinds.DOWNLOADS, download.family, download.url.rsplit("/", 1)[-1])
    if path.is_file() and matches(path.read_bytes()):
        budget.mark_used(path)
        return path
    advice = f"Get it from {download.url} and give its path as the data."
    try:
        content = httpx.get(download.url, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise ItivizError(f"Cannot download {path.name} ({first_line(error)}). {advice}") from error
    if not matches(content):
        raise ItivizError(f"The download of {path.name} does not match its checksum. {advice}")
    store.write_bytes(path, content)
    budget.count(path)
    return path
