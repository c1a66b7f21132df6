"""How the commands print. Results go to standard output, and progress to standard error.

Long work reports to a `Progress` callback, with the name of its current stage, the steps done and
their total (0 if unknown). A *batch* is a command that works through many questions, and saves the
result of each as a row.

Under torchrun every process runs the command. Only the first, whose `settings.rank()` is 0, prints
its result and progress.
"""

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

# The seconds between progress lines, where standard error is not a terminal.
LINE_SECONDS = 10


def printable(text: str) -> str:
    """Return the text with its control characters replaced.

    Text from a file or a model could otherwise send escape sequences to the terminal.
    """
    # The pattern matches every control character except tab (\x09) and newline (\x0a). Each becomes
    # U+FFFD, the replacement character. `encodable` puts "?" for what UTF-8 cannot encode.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", encodable(text))


def show(as_json: bool, record: dict[str, Any], *lines: str) -> None:
    """Print a command's result: the `record` with --json, and otherwise the `lines`."""
    if settings.rank() == 0:
        print(json.dumps(record) if as_json else printable("\n".join(lines)))


def say(*lines: str) -> None:
    """Print part of a result at once, even where the output goes to a file."""
    print(printable("\n".join(lines)), flush=True)


def note(line: str) -> None:
    """Print a line on standard error, which keeps it apart from the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def resumable() -> Iterator[None]:
    """Wrap a batch, so that Ctrl-C says how to resume it and exits with the usual status, 130."""
    try:
        yield
    except KeyboardInterrupt:
        note("itiviz: Stopped. The finished rows are kept. Run the same command again to resume.")
        raise Exit(130) from None


@contextmanager
def progress_bar(*, is_batch: bool = False) -> Iterator[Progress]:
    """Yield a progress callback, which draws a bar on a terminal and prints lines anywhere else."""
    if settings.rank() > 0:
        yield silent
        return
    display = _bar() if sys.stderr.isatty() else _lines(is_batch)
    with display as report:
        yield report


@contextmanager
def _lines(is_batch: bool) -> Iterator[Progress]:
    """Yield a progress callback for when there is no terminal to draw a bar on.

    A background thread prints the latest progress every `LINE_SECONDS`, if it has changed, so a
    quick command prints none. A batch also prints at once after its first item and after its last.
    """
    latest = ""
    printed = ""
    has_begun = False
    lock = threading.Lock()
    ended = threading.Event()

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
    """Yield a progress callback whose bar restarts at each stage, and vanishes at the end."""
    stage_column = bars.TextColumn("{task.description}", markup=False)
    columns = (stage_column, bars.BarColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Results then appear above the bar.
    ) as bar:
        task = bar.add_task("", visible=False)
        current_stage = ""

        def report(stage: str, done: int, total: int) -> None:
            nonlocal task, current_stage
            if stage != current_stage:
                bar.remove_task(task)
                task = bar.add_task(stage, total=total or None, completed=done)
                current_stage = stage
            bar.update(task, completed=done)

        yield report
