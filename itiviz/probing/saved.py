"""The studies in the cache: listing, opening, copying and removing them."""

import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from itiviz.cache import store
from itiviz.core.errors import ItivizError, first_line
from itiviz.probing.study import MANIFEST, Study


def study_folder(study_id: str) -> Path:
    if not isinstance(study_id, str):
        raise ItivizError(f"Give a study's id, as in `study.id`, not {study_id!r}.")
    folder = store.folder("studies", study_id)
    if not (re.fullmatch(r"[0-9a-f]{16}", study_id) and folder.is_dir()):
        raise ItivizError(f"There is no saved study {study_id[:40]!r}.")
    return folder


def open_study(study_id: str) -> Study:
    """A saved study, by the id that `studies` lists. No model is loaded."""
    return Study(study_id, store.read_record(study_folder(study_id) / MANIFEST))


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


def remove_study(study_id: str) -> None:
    """Delete a study, and its activations unless another study reads them."""
    folder = study_folder(study_id)
    manifest = store.find_record(folder / MANIFEST)
    with store.writing():
        shutil.rmtree(folder)
    if manifest:
        activations = Study(study_id, manifest).activations.folder
        if activations in leftovers():
            _remove_idle(activations)


def leftovers() -> list[Path]:
    """Activations that no study reads: those of builds that are stopped or still running."""
    manifests = store.folder("studies").glob(f"*/{MANIFEST}")
    # Searched as bytes, so that a study in a newer format keeps its activations too.
    named = b"".join(path.read_bytes() for path in manifests)
    folders = store.folder("activations").glob("*/")
    return [folder for folder in folders if folder.name.encode() not in named]


def leftover_size() -> int:
    return sum(map(store.folder_size, leftovers()))


def remove_leftovers() -> None:
    for folder in leftovers():
        _remove_idle(folder)


def _remove_idle(activations: Path) -> None:
    """A running build holds the lock, and keeps its activations."""
    with store.writing():
        store.if_free(activations.name, partial(shutil.rmtree, activations))


def copy_study(study_id: str, cache: Path) -> None:
    """Into another cache's folder, with its activations and results. The manifest goes last.

    Measurements stay: another device rounds differently, and a result must not mix the two.
    """
    study, own = open_study(study_id), store.folder()
    if cache.resolve() == own.resolve():
        raise ItivizError(f"{cache} is this cache. Name another folder.")
    skipped = shutil.ignore_patterns("*.tmp", MANIFEST, "measurements")
    try:
        for folder in (study.activations.folder, study.home):
            copy = cache / folder.relative_to(own)
            shutil.copytree(folder, copy, ignore=skipped, dirs_exist_ok=True)
        shutil.copy(study.home / MANIFEST, cache / study.home.relative_to(own))
    except OSError as error:
        raise ItivizError(f"Cannot copy the study to {cache}: {first_line(error)}") from error
