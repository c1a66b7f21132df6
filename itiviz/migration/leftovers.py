"""Deleting text that itiviz 0.1 left in a cache, where nothing says whose it is.

Today, removing a document removes all of its text from the cache. That release wrote every model
call to disk, and recorded neither the path of a document in its search index nor the owner of an
uploaded file, so its files cannot be traced. They are recognised by where they lie and by the JSON
records that they lack.

The user's own work is kept, with the uploads that it needs. That work is studies (a model analysed
on a data set) and runs (the results of a benchmark, which can quote documents as evidence).
"""

import ast
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from itiviz.assumptions.benchmark import runs
from itiviz.backend.holders import holders
from itiviz.cache import kinds, records, store
from itiviz.cache.entry import Entry
from itiviz.core.destinations import Location
from itiviz.data import documents, uploads
from itiviz.data.uploads import MAPPING_RECORD, UPLOAD_RECORD
from itiviz.evidence import indexing
from itiviz.evidence.indexing import INDEX_RECORD
from itiviz.evidence.table import SOURCES
from itiviz.migration.files import OLD_INDEX_NAMES, OLD_PATTERNS


def clear_leftovers() -> None:
    """Delete that release's cached calls, its document indexes and its unused uploads."""
    _clear_calls()
    _clear_indexes()
    _clear_uploads()


def _clear_calls() -> None:
    """Delete the old replies of models and of Wikipedia, and any folder that this leaves empty."""
    for name, pattern in OLD_PATTERNS.items():
        paths = list(store.folder(name).glob(pattern))
        for path in paths:
            store.remove(path)
        for parent in {path.parent for path in paths}:
            with suppress(OSError):
                parent.rmdir()


def _clear_indexes() -> None:
    """Delete old indexes. If an old run may quote their files, keep the names of those files."""
    for folder in store.paths_of(kinds.COLLECTIONS):
        indexes = list(folder.glob("*-*-*.sqlite"))  # An old index's name is three hashes.
        if indexes and not (folder / INDEX_RECORD).exists():
            names = _names_in(indexes[0]) if _unattributed_runs() else []
            store.remove(folder)
            if names:
                Entry(kinds.COLLECTIONS, folder / OLD_INDEX_NAMES).save_if_possible(
                    {"names": names}
                )


def _names_in(index: Path) -> list[str]:
    """Read the names of the files in an old index, which stored each as a Python literal."""
    address = f"{index.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error, SyntaxError, ValueError):
        with closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT name FROM files").fetchall()
        return [ast.literal_eval(name) for (name,) in rows]
    return []


def _unattributed_runs() -> list[runs.Run]:
    """List the old runs on documents, which recorded those by name and not by path."""
    # Evidence that is not one of the built-in SOURCES, such as Wikipedia, is a user's document.
    on_documents = (run for run in runs.saved_runs() if set(run.evidence) - SOURCES.keys())
    # Only today's runs record the path of their questions, as `data`.
    return [run for run in on_documents if not run.inputs().data]


def attribute_runs(path: Location) -> None:
    """Record in the old runs on this file or folder which documents they may quote.

    Their quotes can then be removed when a document is.
    """
    former = records.find(indexing.folder_of(path) / OLD_INDEX_NAMES)
    if not former:
        return
    place = Path(os.path.abspath(os.path.expanduser(path)))
    # Each document becomes (the name that quotes cite, its full path). The old names are relative
    # to `path`, so "." means that `path` is itself the document.
    quoted = tuple(
        (place.name if name == "." else Path(name).as_posix(), str(place / name))
        for name in former["names"]
    )
    for run in _unattributed_runs():
        if Path(path).name in run.evidence:
            inputs = run.inputs()
            run.save_inputs(replace(inputs, documents=inputs.documents + quoted))
    store.remove(indexing.folder_of(path))


def _clear_uploads() -> None:
    """Delete old uploads that no saved work needs.

    A mapping says how to read a table's columns. That release kept one with a copy of the table.
    Such copies stay, because users' scripts may name their paths.
    """
    for folder in uploads.folders():
        file = uploads.file_in(folder)
        has_record = (folder / UPLOAD_RECORD).exists() or (folder / MAPPING_RECORD).exists()
        if has_record or not file:
            continue
        if holders([file]):  # A study or a run needs it, so it gets the record that it lacks.
            uploads.Upload(folder.name, file.name).save()
        else:
            attribute_runs(file)
            store.remove(folder)


def copies_of(file: Path) -> list[Path]:
    """List the copies of this file that the old release made, each to hold a mapping of columns.

    Today's mappings have no copy, and name the file in the field "original" instead.
    """
    content_hashes = documents.digests([file])
    copies = []
    for folder in uploads.folders():
        record = records.find(folder / MAPPING_RECORD)
        other = uploads.file_in(folder)
        if not record or not other or "original" in record:
            continue
        if documents.digests([other]) == content_hashes:
            copies.append(other)
    return copies
