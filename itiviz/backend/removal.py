"""Removing uploads and documents, with all of their text that the cache holds.

An upload is a file that a visitor sent through the web app, and has a cache folder to itself. It is
either a document, which is searched for evidence, or a data file of questions.

1. The file itself goes: itiviz deletes an upload, and the user deletes a file of their own.
2. Whatever was made from a file has recorded its path. `forget_missing` looks those paths up, and
   clears the search indexes, embeddings, benchmark quotes and stand-ins of each file that is gone.

A stand-in is a small file among the uploads that points to another file, and says how to read its
columns. A saved check holds the results of checking a file of questions against evidence, and is
deleted with any file that it quotes. Model calls on documents never reach the disk. Saved analyses
and benchmarks keep their copies of a data file's rows, and are reported as `Holder`s.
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
        # The first release recorded no paths. So its cached text is deleted, and its benchmarks
        # are told the paths of the documents that they quote.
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
            copies += leftovers.copies_of(file)  # The first release made copies, not stand-ins.
        elif originals[file] == file:  # It is a real upload, not a stand-in.
            has_data_file = True
    stand_ins = [file for file, original in originals.items() if original in files]
    removed = list(dict.fromkeys([*files, *copies, *stand_ins]))
    holding = holders(removed)

    for folder in folders:
        store.remove(folder)
    for file in removed:
        store.remove(file.parent)
        checks.forget(file)  # This deletes the saved checks that quote it.
    if has_data_file:
        # Cached replies about its questions cannot be told from other replies, so all must go.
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
    """Count the saved checks that quote this upload, and so would be deleted together with it."""
    check_ids: set[str] = set()
    for file, original in _originals().items():
        if original == upload.path:
            check_ids.update(check.id for check in checks.quoting(file))
    return len(check_ids)


def add_document(visitor: str, name: str, content: bytes, replacing: str = "") -> None:
    """Save a visitor's document, in place of any of the same name or named `replacing`.

    Replacing a document deletes the saved checks that quote it. So if there are any, having the
    same name is not enough: the document must be named in `replacing`.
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
        if upload and old.name == path.name:  # Keep its date, and so its place in the list.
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
