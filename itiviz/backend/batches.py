"""Long batches that keep each row as it is done, so that a stopped one resumes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import msgspec

from itiviz.cache.checks import Journal
from itiviz.core.progress import Progress
from itiviz.models.clients.calls import map_calls

Row = TypeVar("Row")


@dataclass
class Batch(Generic[Row]):
    """`work` makes the row at a place from 0 to `size`. A row is a dataclass of type `row_type`.

    `key` covers all that the rows depend on. A row that `has_failed` is made again when the batch
    is run again. Rows are made concurrently if one of the `models` is served.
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
        """The rows that earlier runs left, by their places."""
        records = self.journal.rows() if self.journal else {}
        return {place: msgspec.convert(record, self.row_type) for place, record in records.items()}

    def rows(self, progress: Progress) -> Iterator[Row]:
        """Every row, in order. The journal is removed at the end, unless it is still needed."""
        reused = {place: row for place, row in self.saved.items() if not self.has_failed(row)}
        missing = [place for place in range(self.size) if place not in reused]
        done = len(reused)
        progress(self.stage, done, self.size)
        new_rows = map_calls(self._made, missing, *self.models)
        any_failed = False
        for place in range(self.size):
            if place in reused:
                yield reused[place]
                continue
            row = next(new_rows)
            any_failed = any_failed or self.has_failed(row)
            yield row
            done += 1
            progress(self.stage, done, self.size)
        if self.journal and not any_failed:
            self.journal.finish()

    def _made(self, place: int) -> Row:
        row = self.work(place)
        if self.journal:
            self.journal.write(str(place), msgspec.to_builtins(row))
        return row
