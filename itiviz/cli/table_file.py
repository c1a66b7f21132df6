"""The file of `--out`, which grows row by row and which a stopped command may take up again.

Before each write, a receipt in the cache notes the batch and the file's digests before and after
that write. So whenever a command is killed, the next one can tell that the file is still its own.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from itiviz.cache import keys
from itiviz.cache.checks import Journal
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.cli.output import note
from itiviz.core import destinations
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.data.files.writing import Rows, csv_lines, is_workbook, to_file

# A workbook cannot be appended to, so it is written again once it has grown by this share.
_GROWTH = 0.005


class TableFile:
    """With no `path`, it writes nothing. A bad path is refused at once."""

    def __init__(
        self,
        path: Path | None,
        *,
        force: bool,
        inputs: Iterable[Location | None] = (),
        models: Iterable[Location | None] = (),
    ) -> None:
        self._path, self._force = path, force
        self._batch = ""
        self._rows: dict[int, Rows] = {}
        self._unwritten: list[int] = []
        self._last_place = -1
        self._can_append = True
        self._is_started = False
        self._digest = hashlib.sha256()
        if path:
            may_replace = force or _unfinished_batch(path) is not None
            destinations.check_file(path, overwrite=may_replace, inputs=inputs, models=models)

    @contextmanager
    def writing(self, batch: str) -> Iterator[None]:
        """For the batch with this key. However it ends, the file has all the rows that were put."""
        path, self._batch = self._path, batch
        if path and path.is_file() and not self._force and _unfinished_batch(path) != batch:
            raise ItivizError(
                f"{path} has rows from other questions, settings or evidence. "
                "Choose another name, or overwrite it.",
                flags="Give --force.",
            )
        try:
            yield
        except BaseException:
            if path and self._is_started and self._unwritten:
                with suppress(ItivizError):
                    self._replace(path)
            raise
        if path and self._unwritten:
            self._replace(path)

    def put(self, places: Mapping[int, Rows], *, is_result: bool) -> None:
        """Set the rows at these places. An old file stays as it is until there is a new result."""
        for place, rows in places.items():
            if rows and rows != self._rows.get(place):
                self._can_append = self._can_append and place > self._last_place
                self._last_place = max(self._last_place, place)
                self._unwritten.append(place)
                self._rows[place] = rows
        path = self._path
        if not (path and self._unwritten) or _is_stream(path):
            return
        if not self._is_started:
            if is_result:
                self._replace(path)
        elif self._can_append and not is_workbook(path) and path.is_file():
            self._append(path)
        elif len(self._unwritten) >= _GROWTH * len(self._rows):
            self._replace(path)

    def finish(self, failures: int = 0) -> None:
        """Only --force replaces the file from now on, unless it has rows to be tried again."""
        if failures:
            note(f"Questions that failed: {failures:,}. The same command tries only those again.")
        elif self._path:
            _receipts(self._path).remove()

    def _replace(self, path: Path) -> None:
        content = to_file(self._at(sorted(self._rows)), path)
        self._digest = hashlib.sha256(content)
        own_before = [file_digest(path)] if _unfinished_batch(path) == self._batch else []
        self._write_receipt(path, [*own_before, self._digest.hexdigest()])
        destinations.write_files({path: content})
        self._unwritten, self._can_append, self._is_started = [], True, True

    def _append(self, path: Path) -> None:
        content = csv_lines(self._at(self._unwritten))
        before = self._digest.hexdigest()
        self._digest.update(content)
        self._write_receipt(path, [before, self._digest.hexdigest()])
        size = path.stat().st_size
        try:
            with path.open("ab") as file:
                file.write(content)
        except OSError as error:
            with suppress(OSError):
                os.truncate(path, size)  # A full disk must not leave half a row.
            raise ItivizError(f"Cannot write {path}: {error.strerror}.") from error
        self._unwritten = []

    def _at(self, places: Sequence[int]) -> Rows:
        return [row for place in places for row in self._rows[place]]

    def _write_receipt(self, path: Path, digests: list[str]) -> None:
        _receipt(path).save_if_possible({"batch": self._batch, "digests": digests})


def _is_stream(path: Path) -> bool:
    """A pipe or a device can be written only once, at the end."""
    return path.exists() and not path.is_file()


def _receipts(path: Path) -> Journal:
    return Journal(keys.fingerprint("receipt", os.path.realpath(path)))


def _receipt(path: Path) -> Entry:
    return _receipts(path).entry("receipt")


def _unfinished_batch(path: Path) -> str | None:
    """The key of the batch that left this file, unless the file has been changed since."""
    receipt = _receipt(path).load()
    if receipt and os.path.isfile(path) and file_digest(path) in receipt["digests"]:
        return str(receipt["batch"])
    return None
