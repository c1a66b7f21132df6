"""The studies in the cache: listing, opening and removing them."""

import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from itiviz.cache import locks, records, store
from itiviz.core.errors import DamagedFileError, ItivizError, explaining_system
from itiviz.probing.study.study import MANIFEST, Study


def study_folder(study_id: str) -> Path:
    if not isinstance(study_id, str):
        raise ItivizError(f"Give a study's id, as in `study.id`, not {study_id!r}.")
    folder = store.folder("studies", study_id)
    if not (re.fullmatch(r"[0-9a-f]{16}", study_id) and folder.is_dir()):
        raise ItivizError(f"There is no saved study {study_id[:40]!r}.")
    return folder


@explaining_system()
def open_study(study_id: str) -> Study:
    """A saved study, by the id that `studies` lists. No model is loaded."""
    path = study_folder(study_id) / MANIFEST
    record = records.read(path)
    record["saved_estimates"] = record.pop("estimates", None)
    try:
        return msgspec.convert({**record, "id": study_id}, Study)
    except msgspec.ValidationError as error:
        raise store.damaged(path) from error


def find_study(study_id: str) -> Study | None:
    """None where it has to be built (again)."""
    with suppress(DamagedFileError):
        return open_study(study_id) if store.folder("studies", study_id).is_dir() else None
    return None


@explaining_system()
def studies() -> list[Study]:
    """Every saved study that this version can open, newest first."""
    found = []
    for manifest in store.folder("studies").glob(f"*/{MANIFEST}"):
        with suppress(ItivizError):
            found.append(open_study(manifest.parent.name))
    return sorted(found, key=lambda study: study.created, reverse=True)


def study_size(study: Study) -> int:
    """Bytes on disk, counting activations that other seeds may share."""
    return store.folder_size(study.folder) + store.folder_size(study.activations.folder)


@explaining_system()
def remove_study(study_id: str) -> None:
    """Delete a study, and its activations unless another study reads them."""
    folder, study = study_folder(study_id), find_study(study_id)
    with locks.removing(study_id, f"the study {study_id}"):
        shutil.rmtree(folder)
    if study and study.activations.folder in leftovers():
        _remove_idle(study.activations.folder)


def leftovers() -> list[Path]:
    """Of builds and bakes that are stopped or still running: what no study reads."""
    manifests = store.folder("studies").glob(f"*/{MANIFEST}")
    # Searched as bytes, so that a study in a newer format keeps its activations too.
    named = b"".join(path.read_bytes() for path in manifests)
    folders = (f for part in ("activations", "drafts") for f in store.folder(part).glob("*/"))
    return [folder for folder in folders if folder.name.encode() not in named]


def leftover_size() -> int:
    return sum(map(store.folder_size, leftovers()))


def remove_leftovers() -> None:
    for folder in leftovers():
        _remove_idle(folder)


def _remove_idle(folder: Path) -> None:
    """A running build or bake holds the lock, and keeps its folder."""
    with store.writing():
        locks.if_free(folder.name, partial(shutil.rmtree, folder))
