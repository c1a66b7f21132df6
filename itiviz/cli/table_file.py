"""The table that a command writes to `--out`, which grows as the work is done.

A *batch* is the work of one command on many items, such as the questions of a file. Its *key* is a
string that identifies its questions, settings and evidence (the documents that it searches).

A stopped command resumes when it is run again, and may then replace its own unfinished file
without `--force`. To recognise that file, it saves a *receipt* in itiviz's cache folder before each
write. The receipt holds the batch's key and the file's hashes (digests) before and after that
write. So one hash matches wherever the command is killed, and neither does if someone has edited
the file.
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

# Rows cannot be appended to an Excel workbook, nor to a CSV file if they come out of order. The
# whole file is then written again, once this share of the items is waiting to be written.
_REWRITE_SHARE = 0.005


class TableFile:
    """A CSV or .xlsx file to which rows are `put` inside a `writing` block.

    With no `path`, it writes nothing. The constructor refuses a path that cannot be written, or
    that would overwrite one of the command's `inputs` or a file of its `models`.
    """

    def __init__(
        self,
        path: Path | None,
        *,
        force: bool,
        inputs: Iterable[Location | None] = (),
        models: Iterable[Location | None] = (),
    ) -> None:
        self._path = path
        self._force = force
        self._batch = ""  # The key of the batch that is being written.
        self._rows: dict[int, Rows] = {}  # By the index of the batch's item that they belong to.
        self._unwritten: list[int] = []  # The items whose latest rows are not in the file yet.
        self._last_index = -1  # The highest index that has been put so far.
        self._can_append = True  # Whether the unwritten rows all come after the written ones.
        self._is_started = False  # Whether this command has written to the file yet.
        self._digest = hashlib.sha256()  # The running hash of the file's content.
        if path:
            may_replace = force or _unfinished_batch(path) is not None
            destinations.check_file(path, overwrite=may_replace, inputs=inputs, models=models)

    @contextmanager
    def writing(self, batch: str) -> Iterator[None]:
        """Accept rows for the batch with this key, and write any that are waiting at the end.

        They are written after an error too, provided that this command has already written to the
        file. A file that another batch left is refused, unless `force` was given.
        """
        path = self._path
        self._batch = batch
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

    def put(self, rows_by_index: Mapping[int, Rows], *, is_result: bool) -> None:
        """Set the rows of some of the batch's items, and write them if that is cheap.

        `is_result` is false if the rows only report failures, or were saved by an earlier run. Such
        rows do not trigger the first write, so an existing file is kept while nothing is new.
        """
        for index, rows in rows_by_index.items():
            if rows and rows != self._rows.get(index):
                self._can_append = self._can_append and index > self._last_index
                self._last_index = max(self._last_index, index)
                self._unwritten.append(index)
                self._rows[index] = rows
        path = self._path
        if not (path and self._unwritten) or _is_stream(path):
            return
        if not self._is_started:
            if is_result:
                self._replace(path)
        elif self._can_append and not is_workbook(path) and path.is_file():
            self._append(path)
        elif len(self._unwritten) >= _REWRITE_SHARE * len(self._rows):
            self._replace(path)

    def finish(self, failures: int = 0) -> None:
        """Delete the receipt, so that from now on only --force replaces the file.

        If some questions failed, the receipt is kept, so that the same command can retry them.
        """
        if failures:
            note(f"Questions that failed: {failures:,}. The same command tries only those again.")
        elif self._path:
            _receipt_journal(self._path).remove()

    def _replace(self, path: Path) -> None:
        """Write the whole file again, with the rows in the order of their items."""
        content = to_file(self._rows_at(sorted(self._rows)), path)
        self._digest = hashlib.sha256(content)
        digests = [self._digest.hexdigest()]
        if _unfinished_batch(path) == self._batch:
            digests.insert(0, file_digest(path))
        self._write_receipt(path, digests)
        destinations.write_files({path: content})
        self._unwritten = []
        self._can_append = True
        self._is_started = True

    def _append(self, path: Path) -> None:
        """Add the waiting rows to the end of a CSV file."""
        content = csv_lines(self._rows_at(self._unwritten))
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

    def _rows_at(self, indices: Sequence[int]) -> Rows:
        return [row for index in indices for row in self._rows[index]]

    def _write_receipt(self, path: Path, digests: list[str]) -> None:
        _receipt(path).save_if_possible({"batch": self._batch, "digests": digests})


def _is_stream(path: Path) -> bool:
    """Tell whether the path is a pipe or a device, which is written only once, at the end."""
    return path.exists() and not path.is_file()


def _receipt_journal(path: Path) -> Journal:
    """Return the folder in the cache (a `Journal`) that holds this file's receipt."""
    return Journal(keys.fingerprint("receipt", os.path.realpath(path)))


def _receipt(path: Path) -> Entry:
    """Return the file in the cache that is this table's receipt. It need not exist yet."""
    return _receipt_journal(path).entry("receipt")


def _unfinished_batch(path: Path) -> str | None:
    """Return the key of the batch that left this file unfinished.

    It is None if there is no receipt, or if the file has been changed since.
    """
    receipt = _receipt(path).load()
    if receipt and os.path.isfile(path) and file_digest(path) in receipt["digests"]:
        return str(receipt["batch"])
    return None
