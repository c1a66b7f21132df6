"""Listing, opening and removing the studies that are saved in the cache.

A study holds a classifier of true and false texts for each attention head of one model, fitted on
one data set. Its folder is named by its id. The folder's manifest, a summary in JSON, is written
last, and so marks it as complete. The heads' saved outputs (activations) lie in a folder of their
own, because studies that differ only in their seed share them.
"""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from itiviz.cache import keys, kinds, locks, store
from itiviz.cache.entry import Entry
from itiviz.core.errors import DamagedFileError, ItivizError, explain_system_errors
from itiviz.probing.study.study import MANIFEST, UNFINISHED_ANSWERS, Study


def study_folder(study_id: str) -> Path:
    """Return a saved study's folder. Raises ItivizError if there is no such study."""
    if not isinstance(study_id, str):
        raise ItivizError(f"Give a study's id, as in `study.id`, not {study_id!r}.")
    folder = store.path_of(kinds.STUDIES, study_id)
    if not (keys.is_key(study_id) and folder.is_dir()):
        raise ItivizError(f"There is no saved study {study_id[:40]!r}.")
    return folder


@explain_system_errors()
def open_study(study_id: str) -> Study:
    """Open a saved study. No model is loaded.

    Args:
        study_id: The study's `id`, as `studies` and `itiviz cache list` show it.

    Returns:
        The study. Its arrays are read from disk on first use.

    Example:
        >>> itiviz.open_study(study.id).best_head
        Head(layer=16, head=3)
    """
    manifest = Entry(kinds.STUDIES, study_folder(study_id) / MANIFEST)
    record = manifest.read()
    record["id"] = study_id
    record["saved_estimates"] = record.pop("estimates", None)  # The field's name in the file.
    try:
        return msgspec.convert(record, Study)
    except msgspec.ValidationError as error:
        raise store.damaged(manifest.path) from error


def find_study(study_id: str) -> Study | None:
    """Open a study, or return None if it is missing or its manifest is damaged."""
    if not store.path_of(kinds.STUDIES, study_id).is_dir():
        return None
    try:
        return open_study(study_id)
    except DamagedFileError:
        return None


@explain_system_errors()
def studies() -> list[Study]:
    """List the saved studies. One that is damaged, or from a later itiviz, is left out.

    Returns:
        The studies, newest first.

    Example:
        >>> [study.title for study in itiviz.studies()]
        ['SmolLM2-360M-Instruct on starter']
    """
    opened = []
    for manifest in _manifest_paths():
        with suppress(ItivizError):
            opened.append(open_study(manifest.parent.name))
    return sorted(opened, key=lambda study: study.created, reverse=True)


def _manifest_paths() -> list[Path]:
    return list(store.path_of(kinds.STUDIES).glob(f"*/{MANIFEST}"))


def study_size(study: Study) -> int:
    """Return its bytes on disk, counting activations that other seeds may share."""
    return store.folder_size(study.folder) + store.folder_size(study.activations.folder)


@explain_system_errors()
def remove_study(study_id: str) -> None:
    """Delete a study with its results, and its activations unless another study reads them.

    Args:
        study_id: The study's `id`.

    Returns:
        None. It raises ItivizError if there is no such study, or if running work needs it.

    Example:
        >>> trial = itiviz.build(limit=30, seed=1)
        >>> itiviz.remove_study(trial.id)
    """
    folder = study_folder(study_id)
    study = find_study(study_id)
    with locks.removing(study_id, f"the study {study_id}"):
        shutil.rmtree(folder)
    if study and study.activations.folder in leftovers():
        _remove_unless_locked(study.activations.folder)


def leftovers() -> list[Path]:
    """List the folders of unfinished work, whether it was stopped or is still running.

    They hold activations that no study reads, a model's answers for a study that was not
    completed, or exported models that are only partly written.
    """
    # A manifest names the folder of its activations. The manifests are searched as bytes and not
    # parsed, so that a study in a newer format keeps its activations too.
    all_manifests = b"".join(path.read_bytes() for path in _manifest_paths())
    folders = [
        *store.path_of(kinds.ACTIVATIONS).glob("*/"),
        *store.path_of(kinds.DRAFTS).glob("*/"),
    ]
    unread = [folder for folder in folders if folder.name.encode() not in all_manifests]
    answers = store.path_of(kinds.STUDIES).glob(f"*/{UNFINISHED_ANSWERS}/")
    return [
        *unread,
        *(folder.parent for folder in answers if find_study(folder.parent.name) is None),
    ]


def leftover_size() -> int:
    return sum(store.folder_size(folder) for folder in leftovers())


def remove_leftovers() -> None:
    for folder in leftovers():
        _remove_unless_locked(folder)


def _remove_unless_locked(folder: Path) -> None:
    """Delete a folder, unless a running build or export holds the lock of its name."""
    with store.writing():
        locks.if_free(folder.name, lambda: shutil.rmtree(folder))
