"""Journals: folders that hold the finished rows of a long batch, so that a stopped batch resumes.

A batch does the same work for each row of a file, such as checking each of its questions against
the user's documents. Its journal is a folder in the cache's `checks/`, with a manifest that
describes the batch and one JSON file for each finished row.

A journal is normally removed when its batch ends. The exception is a "saved check", a batch that a
visitor started in the web app, whose journal keeps the results for that visitor.

Rows can quote the user's documents. So the manifest lists those documents, and the journal is
removed when one of them is.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from itiviz.cache import kinds, locks, records, store
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress

FOLDER = kinds.CHECKS.folder
ABANDONED_DAYS = 30
_MANIFEST = "manifest"


@dataclass(frozen=True)
class Manifest:
    """The description of a journal's batch.

    Attributes:
        key: A hash of all that the rows depend on.
        documents: The SHA-256 of each file that the rows may quote, by its absolute path.
        source: The file that the questions came from.
        owner: For a saved check, the visitor who started it. Otherwise it is empty.
        created: The time in ISO 8601.
    """

    key: str
    documents: dict[str, str | None] = field(default_factory=dict)
    source: str = ""
    owner: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())


@dataclass(frozen=True)
class Journal:
    """One batch's folder. A finished row's record is named after its index in the batch."""

    id: str

    @property
    def folder(self) -> Path:
        return store.path_of(kinds.CHECKS, self.id)

    def entry(self, name: str) -> Entry:
        return Entry.at(kinds.CHECKS, self.id, f"{name}.json")

    def manifest(self) -> Manifest | None:
        record = self.read(_MANIFEST)
        return msgspec.convert(record, Manifest) if record else None

    def modified(self) -> float:
        """Return when its last record was written, or 0 if the journal is gone."""
        try:
            return self.folder.stat().st_mtime
        except FileNotFoundError:
            return 0

    def read(self, name: str) -> dict[str, Any] | None:
        return self.entry(name).load()

    def rows(self) -> dict[int, dict[str, Any]]:
        """Return the finished rows by index. A damaged one is left out, and so is done again."""
        indexes = sorted(int(path.stem) for path in self.folder.glob("[0-9]*.json"))
        rows = {}
        for index in indexes:
            record = self.read(str(index))
            if record:
                rows[index] = record
        return rows

    def write(self, name: str, record: Mapping[str, Any]) -> None:
        """Save a record. If the journal was removed meanwhile, delete the record too, and raise."""
        self.entry(name).save_if_possible(record)
        if not self.entry(_MANIFEST).path.exists():
            self.remove()
            raise ItivizError("The check was stopped, as it or one of its documents was removed.")

    def finish(self) -> None:
        """Remove the journal of a finished batch, unless it is a visitor's saved check."""
        manifest = self.manifest()
        if manifest is None or not manifest.owner:
            self.remove()

    def remove(self) -> None:
        with suppress(OSError):
            self.entry(_MANIFEST).path.unlink()  # First, so that a running batch notices.
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def opened(journal_id: str, manifest: Manifest, progress: Progress) -> Iterator[Journal | None]:
    """Open a journal for one batch at a time. Yields None where the cache cannot be written.

    The journal keeps its earlier rows only if they were made under the manifest's key.
    """

    def report_waiting() -> None:
        progress("Waiting for the same batch", 0, 0)

    journal = Journal(journal_id)
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.using(FOLDER))  # Nobody may empty `checks/` meanwhile.
            stack.enter_context(locks.locked(journal_id, report_waiting))
            _remove_abandoned()
            earlier = journal.manifest()
            if earlier is None or earlier.key != manifest.key:
                journal.remove()
            journal.entry(_MANIFEST).save(asdict(manifest))
            is_writable = True
        except store.UnwritableError:
            is_writable = False
        yield journal if is_writable else None


def journals() -> Iterator[tuple[Journal, Manifest]]:
    """Yield every journal that this version can read, and remove those with a damaged manifest."""
    for path in sorted(store.path_of(kinds.CHECKS).glob(f"*/{_MANIFEST}.json")):
        journal = Journal(path.parent.name)
        try:
            manifest = journal.manifest()
        except records.NewerFormatError:
            continue
        if manifest:
            yield journal, manifest
        else:
            # With no list of the documents that it quotes, it could outlive one that is removed.
            journal.remove()


def quoting(path: Location) -> list[Journal]:
    """List the journals that quote this file, or any file in this folder."""
    place = Path(absolute(path))
    found = []
    for journal, manifest in journals():
        quoted_files = [manifest.source, *manifest.documents]
        if any(Path(file).is_relative_to(place) for file in quoted_files):
            found.append(journal)
    return found


def forget(path: Location) -> None:
    """Remove every journal that quotes this file, or any file in this folder."""
    for journal in quoting(path):
        journal.remove()


def forget_outdated() -> None:
    """Remove every journal that quotes a document which has been deleted or changed since.

    A running batch is left to finish with the documents as it read them.
    """
    for journal, manifest in journals():
        if manifest.documents != digests(manifest.documents):
            with suppress(store.UnwritableError):
                locks.if_free(journal.id, journal.remove)


def digests(files: Iterable[Location]) -> dict[str, str | None]:
    """Return `Manifest.documents` for these files. One that cannot be read has None."""
    by_path: dict[str, str | None] = {}
    for file in files:
        path = absolute(file)
        try:
            by_path[path] = file_digest(Path(path))
        except OSError:
            by_path[path] = None
    return by_path


def absolute(path: Location) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _remove_abandoned() -> None:
    """Remove the journals that were stopped long ago, except for visitors' saved checks."""
    saved_ids = {journal.id for journal, manifest in journals() if manifest.owner}
    cutoff = time.time() - ABANDONED_DAYS * 24 * 3600
    for folder in store.path_of(kinds.CHECKS).glob("*/"):
        journal = Journal(folder.name)
        if journal.id not in saved_ids and journal.modified() < cutoff:
            journal.remove()
