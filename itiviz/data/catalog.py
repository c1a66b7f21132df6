"""Data by name or path: built in, downloaded, uploaded or the user's own file."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line
from itiviz.data.dataset import Dataset, Kind
from itiviz.data.schemas import read_file

BUILTIN = Path(__file__).parent / "builtin"


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str


DOWNLOADS = {
    "truthfulqa": Download(
        "https://raw.githubusercontent.com/sylinrl/TruthfulQA/"
        "fdd8ad1c0d00a478cf8b0bb41a3ad8378c16293b/TruthfulQA.csv",
        "f9bd9e859cc102cb1f647f1064da7e009be752c416845cf9fa56e6eaae403a7d",
    )
}
NAMES = ("starter", *DOWNLOADS)


def read_data(
    data: str | os.PathLike[str] = "starter",
    *,
    kind: Kind | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Dataset:
    """Read a named set or a file. `limit` takes a sample of questions, drawn with `seed`."""
    parts = [read_file(path, kind) for path in _files(os.fspath(data))]
    dataset = Dataset(parts[0].kind, tuple(row for part in parts for row in part.rows))
    return dataset if limit is None else dataset.sample(limit, seed)


def general_text() -> list[str]:
    """Passages on everyday subjects, for measuring how far steering moves ordinary text."""
    return (BUILTIN / "general.txt").read_text(encoding="utf-8").splitlines()


def keep_upload(name: str, content: bytes) -> Path:
    """Store an uploaded file under its content's hash, so that it can be read by path."""
    limits.check_size(name, len(content))
    path = store.folder("uploads", hashlib.sha256(content).hexdigest()[:16], Path(name).name)
    if not path.is_file():
        store.write_bytes(path, content)
    return path


def is_upload(data: str) -> bool:
    return Path(data).is_relative_to(store.folder("uploads"))


def uploads_size() -> int:
    return store.folder_size(store.folder("uploads"))


def remove_uploads() -> None:
    with store.writing():
        shutil.rmtree(store.folder("uploads"))


def _files(data: str) -> list[Path]:
    if data == "starter":
        return sorted((BUILTIN / "starter").glob("*.csv"))
    if data in DOWNLOADS:
        return [_downloaded(DOWNLOADS[data])]
    path = os.path.expanduser(data)
    if not os.path.isfile(path):
        raise ItivizError(f"No data file {data!r}. Give a file's path or {' or '.join(NAMES)}.")
    return [Path(path)]


def _downloaded(download: Download) -> Path:
    import httpx

    path = store.folder("downloads", download.url.rsplit("/", 1)[-1])
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == download.sha256:
        return path
    advice = f"Get it from {download.url} and give its path as the data."
    try:
        content = httpx.get(download.url, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise ItivizError(f"Cannot download {path.name} ({first_line(error)}). {advice}") from error
    if hashlib.sha256(content).hexdigest() != download.sha256:
        raise ItivizError(f"The download of {path.name} does not match its checksum. {advice}")
    store.write_bytes(path, content)
    return path
