"""Results go to standard output, as text or JSON. Progress goes to standard error."""

import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console
from typer import Exit

from itiviz.core import settings
from itiviz.core.errors import encodable
from itiviz.core.progress import Progress, silent

LINE_SECONDS = 10


def printable(text: str) -> str:
    """Text from files and models must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", encodable(text))


def show(as_json: bool, record: dict[str, Any], *lines: str) -> None:
    """Under torchrun, only the first process speaks."""
    if not settings.rank():
        print(json.dumps(record) if as_json else printable("\n".join(lines)))


def say(*lines: str) -> None:
    """Part of a result, shown at once even where the output goes to a file."""
    print(printable("\n".join(lines)), flush=True)


def note(line: str) -> None:
    """On standard error, so that it is no part of the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def resumable() -> Iterator[None]:
    """Ctrl-C ends in one line, and in the status that shells give it."""
    try:
        yield
    except KeyboardInterrupt:
        note("itiviz: Stopped. The finished rows are kept. Run the same command again to resume.")
        raise Exit(130) from None


@contextmanager
def progress_bar(*, is_batch: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, and plain lines in a pipe or a log. Under torchrun, the first's only."""
    if settings.rank():
        yield silent
        return
    with _bar() if sys.stderr.isatty() else _lines(is_batch) as report:
        yield report


@contextmanager
def _lines(is_batch: bool) -> Iterator[Progress]:
    """The latest state, once every `LINE_SECONDS` if it is new. A quick command prints none.

    A batch also reports its first finished unit and its last.
    """
    latest, printed, has_begun = "", "", False
    lock, ended = threading.Lock(), threading.Event()

    def print_latest() -> None:
        nonlocal printed
        with lock:
            if latest != printed:
                printed = latest
                note(printed)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal latest, has_begun
        latest = f"{stage}: {done:,} of {total:,}" if total else stage
        if is_batch and done and (not has_begun or done == total):
            has_begun = True
            print_latest()

    def keep_printing() -> None:
        while not ended.wait(LINE_SECONDS):
            print_latest()

    printer = threading.Thread(target=keep_printing, daemon=True)
    printer.start()
    try:
        yield report
    finally:
        ended.set()
        printer.join()


@contextmanager
def _bar() -> Iterator[Progress]:
    stage_column = bars.TextColumn("{task.description}", markup=False)
    columns = (stage_column, bars.BarColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Results then appear above the bar.
    ) as bar:
        task, current = bar.add_task("", visible=False), ""

        def report(stage: str, done: int, total: int) -> None:
            nonlocal task, current
            if stage != current:
                bar.remove_task(task)
                task, current = bar.add_task(stage, total=total or None, completed=done), stage
            bar.update(task, completed=done)

        yield report
