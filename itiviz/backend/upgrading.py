"""Clearing away what itiviz 0.1 left in a cache, where nothing says whose text it is.

That release wrote every model call to disk, and recorded neither the path of an index nor the
owner of an upload. Its leftovers are known by their places and by the records that they lack.
"""

import ast
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from itiviz.assumptions.benchmark import runs
from itiviz.backend.holders import holders
from itiviz.cache import layout, records, store
from itiviz.cache.layout import FORMER_RECORD, INDEX_RECORD, MAPPING_RECORD, UPLOAD_RECORD
from itiviz.core.destinations import Location
from itiviz.data import documents, uploads
from itiviz.evidence import indexing
from itiviz.evidence.table import SOURCES


def clear_leftovers() -> None:
    _clear_calls()
    _clear_indexes()
    _clear_uploads()


def _clear_calls() -> None:
    for name, pattern in layout.UNATTRIBUTED.items():
        found = list(store.folder(name).glob(pattern))
        for path in found:
            store.remove(path)
        for parent in {path.parent for path in found}:
            with suppress(OSError):
                parent.rmdir()


def _clear_indexes() -> None:
    """Where an old run may quote an index's files, their names stay for `attribute_runs`."""
    for folder in list(layout.entries(store.folder(), "collections")):
        indexes = list(folder.glob("*-*-*.sqlite"))
        if indexes and not (folder / INDEX_RECORD).exists():
            names = _names_in(indexes[0]) if _unattributed_runs() else []
            store.remove(folder)
            if names:
                records.remember(folder / FORMER_RECORD, {"names": names})


def _names_in(index: Path) -> list[str]:
    address = f"{index.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error, SyntaxError, ValueError):
        with closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT name FROM files").fetchall()
        return [ast.literal_eval(name) for (name,) in rows]
    return []


def _unattributed_runs() -> list[runs.Run]:
    """Those on documents, of which they recorded only the file's or folder's own name."""
    on_documents = (run for run in runs.saved_runs() if set(run.evidence) - SOURCES.keys())
    return [run for run in on_documents if not run.inputs().data]


def attribute_runs(path: Location) -> None:
    """Records in the old runs on this file or folder which documents they may quote."""
    former = records.find(indexing.folder_of(path) / FORMER_RECORD)
    if not former:
        return
    place = Path(os.path.abspath(os.path.expanduser(path)))
    quoted = tuple(
        (place.name if name == "." else Path(name).as_posix(), str(place / name))
        for name in former["names"]
    )
    for run in _unattributed_runs():
        if Path(path).name in run.evidence:
            inputs = run.inputs()
            run.keep_inputs(replace(inputs, documents=inputs.documents + quoted))
    store.remove(indexing.folder_of(path))


def _clear_uploads() -> None:
    """Those that saved work needs stay. So do mapped copies, whose paths scripts were given."""
    for folder in uploads.folders():
        file = uploads.file_in(folder)
        has_record = (folder / UPLOAD_RECORD).exists() or (folder / MAPPING_RECORD).exists()
        if has_record or not file:
            continue
        if holders([file]):
            uploads.Upload(folder.name, file.name).save()
        else:
            attribute_runs(file)
            store.remove(folder)


def copies_of(file: Path) -> list[Path]:
    """The mapped copies that were made of a file with the same content."""
    wanted = documents.digests([file])
    copies = []
    for folder in uploads.folders():
        record, other = records.find(folder / MAPPING_RECORD), uploads.file_in(folder)
        if record and other and "original" not in record and documents.digests([other]) == wanted:
            copies.append(other)
    return copies
