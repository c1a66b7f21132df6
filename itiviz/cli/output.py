"""Results go to standard output, as text or JSON. Progress goes to standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.console import Console

from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data.export import to_csv


def printable(text: str) -> str:
    """Text from files and models must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def show(as_json: bool, record: dict[str, Any], *lines: str) -> None:
    """Under torchrun, only the first process speaks."""
    if not settings.rank():
        print(json.dumps(record) if as_json else printable("\n".join(lines)))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and nothing in a pipe or a log."""
    stage_column = bars.TextColumn("{task.description}", markup=False)
    columns = (stage_column, bars.BarColumn(), bars.TimeRemainingColumn())
    console, quiet = Console(stderr=True), bool(settings.rank()) or not sys.stderr.isatty()
    with bars.Progress(*columns, console=console, transient=True, disable=quiet) as bar:
        task, current = bar.add_task("", visible=False), ""

        def report(stage: str, done: int, total: int) -> None:
            nonlocal task, current
            if stage != current:
                bar.remove_task(task)
                task, current = bar.add_task(stage, total=total or None, completed=done), stage
            bar.update(task, completed=done)

        yield report


def csv_destination(
    path: Path | None, *inputs: str | Path | None
) -> Callable[[Sequence[Mapping[str, object]]], None]:
    """Writes rows to `path`, if there is one. A bad path is refused before the work starts."""
    if path and (os.path.isdir(path) or not os.access(path.parent, os.W_OK | os.X_OK)):
        raise ItivizError(f"Cannot write {path}: give a file in a folder that exists.")
    read = (os.path.realpath(os.path.expanduser(name)) for name in inputs if name)
    if path and os.path.realpath(path) in read:
        raise ItivizError(f"{path} is an input. Write the results to another file.")

    def write(rows: Sequence[Mapping[str, object]]) -> None:
        try:
            if path:
                path.write_bytes(to_csv(rows))
        except OSError as error:
            raise ItivizError(f"Cannot write {path}: {error.strerror}.") from error

    return write
