"""Journals: the finished rows of long batches, so that a stopped batch resumes.

A journal is a folder in `checks/`, with a manifest and one record for each finished row. Its rows
can quote the user's documents, so the manifest lists those, and the journal goes when one does.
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

from itiviz.cache import keys, locks, records, store
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress

FOLDER = "checks"
ABANDONED_DAYS = 30
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    """What a journal is of.

    `key` covers all that its rows depend on. `documents` has the digest of each file that they
    may quote, by its absolute path. `source` is the file that the questions came from.
    A journal with an `owner` is a visitor's saved check, which stays until it is removed.
    """

    key: str
    documents: dict[str, str | None] = field(default_factory=dict)
    source: str = ""
    owner: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())


@dataclass(frozen=True)
class Journal:
    id: str

    @property
    def folder(self) -> Path:
        return store.folder(FOLDER, self.id)

    def manifest(self) -> Manifest | None:
        record = records.find(self.folder / _MANIFEST)
        return msgspec.convert(record, Manifest) if record else None

    def modified(self) -> float:
        """When its last record was written, or 0 if the journal is gone."""
        try:
            return self.folder.stat().st_mtime
        except FileNotFoundError:
            return 0

    def read(self, name: str) -> dict[str, Any] | None:
        return records.find(self.folder / f"{name}.json")

    def rows(self) -> dict[int, dict[str, Any]]:
        """By their places in the batch. A damaged one is left out, and so is done again."""
        places = sorted(int(path.stem) for path in self.folder.glob("[0-9]*.json"))
        found = {place: self.read(str(place)) for place in places}
        return {place: record for place, record in found.items() if record}

    def write(self, name: str, record: Mapping[str, Any]) -> None:
        """Stops the batch if the journal has been removed, and leaves nothing of it behind."""
        records.remember(self.folder / f"{name}.json", record)
        if not (self.folder / _MANIFEST).exists():
            self.remove()
            raise ItivizError("The check was stopped, as it or one of its documents was removed.")

    def finish(self) -> None:
        """Its batch is done, so it is removed unless it is a visitor's saved check."""
        manifest = self.manifest()
        if not (manifest and manifest.owner):
            self.remove()

    def remove(self) -> None:
        with suppress(OSError):
            (self.folder / _MANIFEST).unlink()  # First, so that a running batch notices.
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def opened(journal_id: str, manifest: Manifest, progress: Progress) -> Iterator[Journal | None]:
    """A journal for one batch at a time, or None where the cache cannot be written.

    It keeps its rows only if they were made under the same key.
    """
    journal = Journal(journal_id)
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.using(FOLDER))
            stack.enter_context(
                locks.locked(journal_id, lambda: progress("Waiting for the same batch", 0, 0))
            )
            _remove_abandoned()
            earlier = journal.manifest()
            if earlier is None or earlier.key != manifest.key:
                journal.remove()
            records.write(journal.folder / _MANIFEST, asdict(manifest))
            is_writable = True
        except store.UnwritableError:
            is_writable = False
        yield journal if is_writable else None


def journals() -> Iterator[tuple[Journal, Manifest]]:
    for path in sorted(store.folder(FOLDER).glob(f"*/{_MANIFEST}")):
        journal = Journal(path.parent.name)
        with suppress(records.NewerFormatError):
            manifest = journal.manifest()
            if manifest:
                yield journal, manifest
            else:
                journal.remove()  # Damaged, so nothing says which documents it quotes.


def forget(path: Location) -> None:
    """Remove every journal that quotes this file, or any file in this folder."""
    place = Path(absolute(path))
    for journal, manifest in journals():
        quoted = [manifest.source, *manifest.documents]
        if any(Path(name).is_relative_to(place) for name in quoted):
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
    """For a manifest. A file that is missing or cannot be read has None."""
    found: dict[str, str | None] = {}
    for name in map(absolute, files):
        try:
            found[name] = keys.digest(Path(name))
        except OSError:
            found[name] = None
    return found


def absolute(path: Location) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _remove_abandoned() -> None:
    """Whatever was stopped long ago, except for visitors' saved checks."""
    saved = {journal.id for journal, manifest in journals() if manifest.owner}
    oldest = time.time() - ABANDONED_DAYS * 24 * 3600
    for folder in store.folder(FOLDER).glob("*/"):
        journal = Journal(folder.name)
        if journal.id not in saved and journal.modified() < oldest:
            journal.remove()
