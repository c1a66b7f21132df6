"""Batches: the same long piece of work for each row of a file, such as checking its questions.

Each finished row is saved in a journal, a folder in the cache, so that a stopped batch resumes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import msgspec

from itiviz.cache.checks import Journal
from itiviz.core.progress import Progress
from itiviz.models import workers

Row = TypeVar("Row")


@dataclass
class ResumableBatch(Generic[Row]):
    """A batch that is ready to run.

    Attributes:
        stage: What the progress display calls the work.
        key: A hash of all that the rows depend on, by which callers know the same batch again.
        size: The number of rows.
        work: Computes the row at an index.
        row_type: The dataclass of a row, for reading it back.
        has_failed: Tells whether a saved row must be computed again on the next run.
        journal: Where rows are saved. It is None if they cannot or must not be.
        models: The models that `work` calls. If one is behind a server, rows run concurrently.
    """

    stage: str
    key: str
    size: int
    work: Callable[[int], Row]
    row_type: type[Row]
    has_failed: Callable[[Row], bool]
    journal: Journal | None
    models: Sequence[str | None] = ()

    @cached_property
    def saved(self) -> dict[int, Row]:
        """The rows that earlier runs left, by their indexes."""
        records = self.journal.rows() if self.journal else {}
        return {index: msgspec.convert(record, self.row_type) for index, record in records.items()}

    def rows(self, progress: Progress) -> Iterator[Row]:
        """Yield every row in order, saved or new.

        The journal is removed at the end, unless a row failed, or it keeps the results for a
        visitor of the web app.
        """
        reused = {index: row for index, row in self.saved.items() if not self.has_failed(row)}
        missing = [index for index in range(self.size) if index not in reused]
        done = len(reused)
        progress(self.stage, done, self.size)
        workers.announce(self.key, missing)
        new_rows = workers.results_of(
            self.key, self.work, self._save, missing, self.row_type, self.models
        )
        any_failed = False
        for index in range(self.size):
            if index in reused:
                yield reused[index]
                continue
            row = next(new_rows)
            any_failed = any_failed or self.has_failed(row)
            yield row
            done += 1
            progress(self.stage, done, self.size)
        if self.journal and not any_failed:
            self.journal.finish()

    def _save(self, index: int, row: Row) -> None:
        if self.journal:
            self.journal.write(str(index), msgspec.to_builtins(row))
