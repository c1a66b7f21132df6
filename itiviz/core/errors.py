"""The errors that a user can act on, and helpers that turn other errors into them.

The command line prints an `ItivizError` as one line, and the web app shows it as a message. Any
other exception is a bug in itiviz.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager


class ItivizError(Exception):
    """A problem with the input or the machine. The message names the cause in one line.

    Args:
        message: What is wrong, and what to do about it.
        flags: Advice in terms of command-line flags, which only the command line adds.

    Example:
        >>> try:
        ...     itiviz.read_data("missing.csv")
        ... except itiviz.ItivizError as error:
        ...     print(error)
    """

    def __init__(self, message: str = "", *, flags: str = "") -> None:
        super().__init__(encodable(message))
        self.flags = flags


class DamagedFileError(ItivizError):
    """A file in the cache is missing, truncated or altered. Redoing its work replaces it."""


class CallError(ItivizError):
    """One call to a model failed, for a reason that need not affect the next question."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down so that it can be quoted in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def encodable(text: str) -> str:
    """The text with "?" for each character that UTF-8 cannot encode.

    JSON and file names can hold stray bytes, which no tokenizer, page or terminal takes.
    """
    return text.encode(errors="replace").decode()


def is_out_of_memory(error: BaseException) -> bool:
    """Whether Python or torch ran out of memory. torch has a class for that only on CUDA."""
    if type(error).__name__ in ("MemoryError", "OutOfMemoryError"):
        return True
    if not isinstance(error, RuntimeError):
        return False
    # "t allocate" matches both "can't allocate" and "cannot allocate".
    return re.search("out of memory|t allocate", str(error)) is not None


@contextmanager
def explain_system_errors() -> Iterator[None]:
    """Turn a failed file operation or a lack of memory into an `ItivizError`.

    Use it as a context manager, or as the decorator `@explain_system_errors()`.
    """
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
