"""Workbooks and Parquet, PDF and Word files, read in a process of their own.

A few kilobytes of any can expand to gigabytes, and their libraries then abort the process.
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

Packed = Literal["workbook", "parquet", "pdf", "word"]
_Ending = Literal["done", "too large", "crashed", "killed", "starved"]
"""The last two are no fault of the file: something else ended the process, or kept it waiting."""

_CRASHES = (-signal.SIGABRT, -signal.SIGSEGV)
_SECONDS, _SECONDS_A_BYTE, _PDF_SECONDS = 15, 3e-6, 600
_NAMES = {"workbook": "Excel", "parquet": ".parquet", "pdf": "PDF", "word": "Word"}
_ADVICE = {
    "workbook": "Clear any stray cell far from the table, or save it as CSV.",
    "parquet": "Drop unused columns, or save it as CSV.",
}


class UnfinishedReadError(ItivizError):
    """A file was not read to its end, for a reason that may be gone the next time."""


def unpacked(name: str, content: bytes, kind: Packed) -> Any:
    """{sheet: [(row number, cells)]}, Parquet's rows, or what a document's `read` gives."""
    found = json.loads(_output(name, content, kind))
    if "error" in found:
        raise ItivizError(f"{name}{found['error']}")
    return found["value"]


@lru_cache(maxsize=2)  # A preview and a build read the same file.
def _output(name: str, content: bytes, kind: str) -> bytes:
    seconds = _PDF_SECONDS if kind == "pdf" else round(_SECONDS + _SECONDS_A_BYTE * len(content))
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
    """Unpacks in a new process, which is killed at a limit. Gives how it ended, and its output."""
    start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _main; _main({kind!r})"
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    breach: _Ending | None = None
    with (
        psutil.Popen([sys.executable, "-c", start], **pipes) as child,
        ThreadPoolExecutor(1) as pool,
    ):
        output = pool.submit(child.communicate, content)
        deadline = time.monotonic() + seconds
        try:
            while not breach and not wait([output], 0.01).done:
                breach = _breach(child, start, deadline, seconds)
        finally:  # After Ctrl-C too.
            if not output.done():
                with suppress(psutil.Error):
                    child.kill()
    if child.returncode == 0:
        return "done", output.result()[0]
    if breach:
        return breach, b""
    has_crashed = child.returncode in _CRASHES or b"MemoryError" in output.result()[1]
    return "crashed" if has_crashed else "killed", b""


def _breach(child: psutil.Process, start: str, deadline: float, seconds: int) -> _Ending | None:
    with suppress(psutil.Error):
        # Until it runs its own program, a new process shows its parent's memory.
        if start in child.cmdline() and child.memory_info().rss > limits.UNPACKING_BYTES:
            return "too large"
        if time.monotonic() > deadline:
            times = child.cpu_times()
            return "too large" if times.user + times.system > seconds / 2 else "starved"
    return None


def _main(kind: str) -> None:
    """Every message goes on from the file's name."""
    file = io.BytesIO(sys.stdin.buffer.read())
    try:
        tables = {"workbook": _sheets, "parquet": _rows}
        value = (tables.get(kind) or import_module(f"itiviz.data.structure.{kind}").read)(file)
        text = json.dumps({"value": value}, ensure_ascii=False, default=_as_json)
        if len(text) > limits.TEXT_CHARACTERS:
            raise ItivizError(
                f" unpacks to {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}."
            )
    except ItivizError as error:
        text = json.dumps({"error": str(error)})
    except MemoryError:
        raise
    except Exception as error:  # A parser fails on a damaged file in any way at all.
        text = json.dumps({"error": f" is not a readable {_NAMES[kind]} file: {first_line(error)}"})
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()
    os._exit(0)  # Arrow's threads can abort an ordinary exit, which would read as a failure.


def _as_json(value: object) -> object:
    """Some Parquet writers do not mark their strings as text."""
    if is_dataclass(value):
        return vars(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _sheets(file: io.BytesIO) -> dict[str, list[tuple[int, list[Any]]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(file)
    shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
    return {name: _lines(book.get_sheet_by_name(name)) for name in shown}


def _lines(sheet: Any) -> list[tuple[int, list[Any]]]:
    """Cells merged down a column, as a question's are beside its answers, hold for each row."""
    height, width = (index + 1 for index in sheet.end or (0, 0))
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
        (number, [int(c) if isinstance(c, float) and c.is_integer() else c for c in row])
        for number, row in enumerate(rows, 1)
        if row.count("") < len(row)
    ]


def _rows(file: io.BytesIO) -> list[dict[str, Any]]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    limits.check_rows("", table.metadata.num_rows)
    return list(table.read(use_threads=False).to_pylist())
