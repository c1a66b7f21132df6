"""Removing uploads and documents, with all of their text that the cache holds.

1. The file itself goes: itiviz deletes an upload, and the user deletes a file of their own.
2. Whatever was made from a file has recorded its path. `forget_missing` looks those paths up, and
   clears the search indexes, embeddings, benchmark quotes and stand-ins of each file that is gone.

A stand-in is a small file among the uploads that points to another file, and says how to read its
columns. Model calls on documents never reach the disk. Studies and runs keep their data's rows.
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
    """Clear what was made from files that no longer exist. A read-only cache is left as it is.

    It is called before every check of a question, with that check's `evidence`.
    """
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
    """Remove the uploads in these folders. Returns the saved work that still holds their rows."""
    folders = list(folders)
    originals = _originals()
    files = [file for file in originals if file.parent in folders]
    copies = []
    has_data_file = False
    for file in files:
        if _is_document(file):
            copies += leftovers.copies_of(file)
        elif originals[file] == file:
            has_data_file = True
    stand_ins = [file for file, original in originals.items() if original in files]
    removed = list(dict.fromkeys([*files, *copies, *stand_ins]))
    holding = holders(removed)

    for folder in folders:
        store.remove(folder)
    for file in removed:
        store.remove(file.parent)
        checks.forget(file)
    if has_data_file:  # Cached calls about its questions cannot be told from the others.
        extras.remove(kinds.CALLS.folder)
        extras.empty(kinds.WIKIPEDIA)
    forget_missing(removed)
    return holding


def uploads_of(visitor: str) -> list[Path]:
    """List the folders of this visitor's uploads, and of those that are no one's in particular."""
    others_folders = set()
    for file, original in _originals().items():
        upload = uploads.find(original)
        if upload and upload.owner not in ("", uploads.owner_key(visitor)):
            others_folders.add(file.parent)
    return [folder for folder in uploads.folders() if folder not in others_folders]


def count_checks_using(upload: uploads.Upload) -> int:
    """Count the saved checks of files that would be deleted together with this upload."""
    journal_ids = set()
    for file, original in _originals().items():
        if original == upload.path:
            journal_ids.update(journal.id for journal in checks.quoting(file))
    return len(journal_ids)


def add_document(visitor: str, name: str, content: bytes, replacing: str = "") -> None:
    """Save a visitor's document, in place of any of the same name or named `replacing`.

    A document that saved checks quote takes them with it, so it is replaced only if it is named.
    """
    earlier = uploads.documents_of(visitor)
    for old in earlier:
        is_overwritten = old.name == Path(name).name and old.name != replacing
        if is_overwritten and count_checks_using(old) and old.path.read_bytes() != content:
            raise ItivizError(
                f"{old.name} was not replaced, since that would delete the saved checks that "
                "quote it. Download those, and then use its Replace button."
            )
    path = uploads.save_upload(name, content, visitor, is_document=True)
    replaced = [old for old in earlier if old.name in (path.name, replacing)]
    upload = uploads.find(path)
    for old in replaced:
        if upload and old.name == path.name:  # The new one takes its place in the list.
            replace(upload, added=old.added).save()
    remove_documents([old for old in replaced if old.path != path])


def remove_documents(chosen: Sequence[uploads.Upload]) -> None:
    if chosen:
        remove_uploads(upload.path.parent for upload in chosen)


def _is_document(file: Path) -> bool:
    upload = uploads.find(file)
    return bool(upload and upload.is_document)


def _originals() -> dict[Path, Path]:
    """Map every upload to itself, and every stand-in to the file that it points to."""
    originals = {}
    for folder in uploads.folders():
        file = uploads.file_in(folder)
        if file is None:
            continue
        try:
            originals[file] = uploads.original(file)
        except ItivizError:  # Its record is damaged.
            originals[file] = file
    return originals
