"""Removing uploads and documents, with all of their text that the cache holds.

1. The file itself goes: itiviz deletes an upload, and the user deletes a file of their own.
2. Whatever was made from a file records its path. `forget_missing` looks those paths up, and clears
   the stand-ins, indexes, vectors and benchmark quotes of each file that is no longer there.

Model calls on documents never reach the disk. Studies and runs keep the rows of their data.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from itiviz.assumptions.benchmark import quotes
from itiviz.backend.holders import Holder, holders
from itiviz.cache import checks, extras, kinds, store
from itiviz.core.errors import ItivizError
from itiviz.data import documents, uploads
from itiviz.evidence import collection
from itiviz.evidence.table import Evidence, source_names
from itiviz.migration import leftovers


def forget_missing(evidence: Evidence | None = None) -> None:
    """Before every check, with its `evidence`. A read-only cache is left as it is."""
    with suppress(store.UnwritableError):
        leftovers.clear_leftovers()
        for path in source_names(evidence or ()):
            leftovers.attribute_runs(path)
        for file, original in _originals().items():
            if documents.is_gone(original):
                store.remove(file.parent)
    collection.forget_missing()
    quotes.forget_missing()


def remove_uploads(folders: Iterable[Path]) -> list[Holder]:
    """Removes these of `uploads.folders()`. Returns the saved work that still holds their rows."""
    folders = list(folders)
    originals = _originals()
    files = [file for file in originals if file.parent in folders]
    copies = [copy for file in files if _is_document(file) for copy in leftovers.copies_of(file)]
    stand_ins = [file for file, original in originals.items() if original in files]
    removed = list(dict.fromkeys((*files, *copies, *stand_ins)))
    holding = holders(removed)
    has_data = any(originals[file] == file and not _is_document(file) for file in files)

    for folder in (*folders, *(file.parent for file in removed)):
        store.remove(folder)
    for file in removed:
        checks.forget(file)
    if has_data:  # Calls about its questions cannot be told from the others.
        extras.remove(kinds.CALLS.folder)
        extras.empty(kinds.WIKIPEDIA)
    forget_missing(removed)
    return holding


def uploads_of(visitor: str) -> list[Path]:
    """The folders of this visitor's uploads, and of those that are no one's in particular."""
    others = set()
    for file, original in _originals().items():
        upload = uploads.find(original)
        if upload and upload.owner not in ("", uploads.owner_key(visitor)):
            others.add(file.parent)
    return [folder for folder in uploads.folders() if folder not in others]


def add_document(visitor: str, name: str, content: bytes, replacing: str = "") -> None:
    """It takes the place of the visitor's document `replacing`, and of one with its own name."""
    earlier = uploads.documents_of(visitor)
    path = uploads.save_upload(name, content, visitor, is_document=True)
    replaced = [each for each in earlier if each.name in (path.name, replacing)]
    upload = uploads.find(path)
    for namesake in replaced:
        if upload and namesake.name == path.name:  # It keeps its place in the list.
            replace(upload, added=namesake.added).save()
    remove_documents([each for each in replaced if each.path != path])


def remove_documents(chosen: Sequence[uploads.Upload]) -> None:
    if chosen:
        remove_uploads(each.path.parent for each in chosen)


def _is_document(file: Path) -> bool:
    upload = uploads.find(file)
    return bool(upload and upload.is_document)


def _originals() -> dict[Path, Path]:
    """Every upload and stand-in, with the file that holds its bytes."""
    found = {}
    for file in filter(None, map(uploads.file_in, uploads.folders())):
        try:
            found[file] = uploads.original(file)
        except ItivizError:  # Its record is damaged.
            found[file] = file
    return found
