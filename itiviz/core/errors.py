"""The errors that a user can act on."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager


class ItivizError(Exception):
    """A problem with the input or the machine. The message names the cause in one line.

    `flags` says how to answer it on the command line, and only that shows it.
    """

    def __init__(self, message: str = "", *, flags: str = "") -> None:
        super().__init__(encodable(message))
        self.flags = flags


class DamagedFileError(ItivizError):
    """A file in the cache is missing, truncated or altered. Building again replaces it."""


class CallError(ItivizError):
    """One call to a model failed, for a reason that need not affect the next question."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down so that it can be quoted in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def encodable(text: str) -> str:
    """JSON and file names can hold stray bytes, which no tokenizer, page or terminal takes."""
    return text.encode(errors="replace").decode()


def is_out_of_memory(error: BaseException) -> bool:
    """Only on CUDA does torch give this error a class of its own."""
    said = isinstance(error, RuntimeError) and re.search("out of memory|t allocate", str(error))
    return bool(said) or type(error).__name__ in ("MemoryError", "OutOfMemoryError")


@contextmanager
def explaining_system() -> Iterator[None]:
    """Whatever file or memory the system refuses, the user hears of it. It decorates, too."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise ItivizError(f"Cannot use {os.fsdecode(error.filename)}: {error.strerror}.") from error
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        advice = "Free some, choose a smaller model, or leave room with ITIVIZ_MAX_MEMORY."
        raise ItivizError(f"The device ran out of memory. {advice}") from error
