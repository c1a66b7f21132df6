"""Results go to standard output, as text or JSON. Progress goes to standard error."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console

from itiviz.core import settings
from itiviz.core.errors import encodable
from itiviz.core.progress import Progress


def printable(text: str) -> str:
    """Text from files and models must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", encodable(text))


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
