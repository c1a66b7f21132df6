"""Reads Office, OpenDocument, Parquet and PDF files in a child process, under limits.

These formats are compressed. A few kilobytes of any can expand to gigabytes, and their libraries
then abort the process. So the parent pipes the file to a child, watches its time and memory, and
gets back JSON: {"value": …} or {"error": …}. `_main` and all below it run in the child.
"""

import io
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import is_dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

import psutil

from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line

Packed = Literal["workbook", "parquet", "pdf", "word", "slides", "opendocument", "spreadsheet"]
"""How to read a file. A "workbook" gives its cells' values, and a "spreadsheet" what they show."""

_Ending = Literal["done", "too large", "crashed", "killed", "starved"]
"""How the child ended. "too large" means that it passed the limit on time or on memory.

The last two are no fault of the file: something else "killed" the child, or it was "starved" of
processor time on a busy machine.
"""

_CRASHES = (-signal.SIGABRT, -signal.SIGSEGV)
# The time limit is 15 s and 3 s more for each MB. A PDF has a fixed limit instead.
_BASE_SECONDS = 15
_SECONDS_PER_BYTE = 3e-6
_PDF_SECONDS = 600
_SPREADSHEET_SLOWNESS = 4  # Reading the cells' formats too may take this many times as long.
_NAMES = {
    "workbook": "Excel",
    "spreadsheet": "Excel",
    "parquet": ".parquet",
    "pdf": "PDF",
    "word": "Word",
    "slides": "PowerPoint",
    "opendocument": "OpenDocument",
}
_ADVICE = {
    "workbook": "Clear any stray cell far from the table, or save it as CSV.",
    "spreadsheet": "Clear any stray cell far from the table, or save it as CSV.",
    "parquet": "Drop unused columns, or save it as CSV.",
}


class UnfinishedReadError(ItivizError):
    """A file was not read to its end, for a reason that may be gone the next time."""


def unpacked(name: str, content: bytes, kind: Packed) -> Any:
    """Read a file's content in a child process. `name` is for messages.

    A workbook gives {sheet: [(row number, cells)]}, and Parquet a list of rows. Any other kind
    gives what the `read` of its module in `data/structure` returns, as JSON values.
    """
    reply = json.loads(_output(name, content, kind))
    if "error" in reply:
        raise ItivizError(f"{name}{reply['error']}")
    return reply["value"]


@lru_cache(maxsize=2)  # A file is often read twice: for its preview, and then for the real work.
def _output(name: str, content: bytes, kind: str) -> bytes:
    """The child's standard output. A child that crashes or is killed gets a second try."""
    seconds = round(_BASE_SECONDS + _SECONDS_PER_BYTE * len(content))
    if kind == "pdf":
        seconds = _PDF_SECONDS
    elif kind == "spreadsheet":
        seconds *= _SPREADSHEET_SLOWNESS
    ending, output = _run(content, kind, seconds)
    if ending in ("killed", "crashed"):
        ending, output = _run(content, kind, seconds)
    if ending == "done":
        return output
    if ending == "killed":
        raise UnfinishedReadError(f"The process that unpacks {name} was stopped. Try again.")
    advice = _ADVICE.get(kind, "Save it in parts, or as text.")
    error = UnfinishedReadError if ending == "starved" else ItivizError
    raise error(
        f"{name} cannot be unpacked within the limits of {seconds} s and "
        f"{limits.size_text(limits.UNPACKING_BYTES)} of memory. {advice}"
    )


def _run(content: bytes, kind: str, seconds: int) -> tuple[_Ending, bytes]:
    """Run the child, and kill it at a limit. Return how it ended, and its standard output."""
    # The child gets this process's import path, so that it runs the same copy of itiviz.
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _main; _main({kind!r})"
    pipe = subprocess.PIPE
    exceeded: _Ending | None = None
    with (
        psutil.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe, stderr=pipe) as child,
        ThreadPoolExecutor(1) as pool,
    ):
        communication = pool.submit(child.communicate, content)
        deadline = time.monotonic() + seconds
        try:
            while not exceeded and not wait([communication], timeout=0.01).done:
                exceeded = _exceeded_limit(child, code, deadline, seconds)
        finally:  # After Ctrl-C too.
            if not communication.done():
                with suppress(psutil.Error):
                    child.kill()
    if exceeded and child.returncode != 0:
        return exceeded, b""
    stdout, stderr = communication.result()
    if child.returncode == 0:
        return "done", stdout
    if child.returncode in _CRASHES or b"MemoryError" in stderr:
        return "crashed", b""
    return "killed", b""


def _exceeded_limit(
    child: psutil.Process, code: str, deadline: float, seconds: int
) -> _Ending | None:
    """Why the child must be killed, or None. A late one that got little CPU time is "starved"."""
    with suppress(psutil.Error):
        # Until it runs its own code, a new process shows its parent's memory.
        if code in child.cmdline() and child.memory_info().rss > limits.UNPACKING_BYTES:
            return "too large"
        if time.monotonic() > deadline:
            times = child.cpu_times()
            return "too large" if times.user + times.system > seconds / 2 else "starved"
    return None


def _main(kind: str) -> None:
    """The child's program.

    The parent puts the file's name before an error's text, so each starts with a space or a colon.
    """
    file = io.BytesIO(sys.stdin.buffer.read())
    try:
        text = json.dumps({"value": _read(file, kind)}, ensure_ascii=False, default=_as_json)
        if len(text) > limits.TEXT_CHARACTERS:
            raise ItivizError(
                f" unpacks to {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}."
            )
    except ItivizError as error:
        text = json.dumps({"error": str(error)})
    except MemoryError:
        raise  # The parent looks for this error's name on standard error.
    except Exception as error:  # A parser fails on a damaged file in any way at all.
        text = json.dumps({"error": f" is not a readable {_NAMES[kind]} file: {first_line(error)}"})
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()
    os._exit(0)  # Arrow's threads can abort an ordinary exit, which would read as a failure.


def _read(file: io.BytesIO, kind: str) -> object:
    if kind == "workbook":
        return sheet_values(file)
    if kind == "parquet":
        return _rows(file)
    module = "pdf.document" if kind == "pdf" else f"office.{kind}"
    return import_module(f"itiviz.data.structure.{module}").read(file)


def _as_json(value: object) -> object:
    """Convert a value that JSON has no type for."""
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, bytes):  # Some Parquet writers do not mark their strings as text.
        return value.decode(errors="replace")
    return str(value)


def sheet_values(file: io.BytesIO) -> dict[str, list[tuple[int, list[Any]]]]:
    """Each visible sheet's filled rows, as values without their formats. Only for the child."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(file)
    return {
        sheet.name: _lines(book.get_sheet_by_name(sheet.name))
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }


def _lines(sheet: Any) -> list[tuple[int, list[Any]]]:
    """A sheet's filled rows, each with its number.

    A cell that is merged down a column, as a question is beside its answers, is put in each row.
    """
    last_row, last_column = sheet.end or (0, 0)
    height, width = last_row + 1, last_column + 1
    if height * width > limits.SHEET_CELLS:
        raise ItivizError(
            f": the sheet {sheet.name!r} reaches row {height:,} and column {width:,}; the limit is "
            f"{limits.SHEET_CELLS:,} cells. Clear any stray cell far from the table."
        )
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [
        (number, [_int_if_whole(cell) for cell in row])
        for number, row in enumerate(rows, 1)
        if row.count("") < len(row)
    ]


def _int_if_whole(cell: object) -> object:
    """Excel stores every number as a float, and 1968 must not be read as "1968.0"."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _rows(file: io.BytesIO) -> list[dict[str, Any]]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    limits.check_rows("", table.metadata.num_rows)  # The parent adds the file's name.
    return list(table.read(use_threads=False).to_pylist())
