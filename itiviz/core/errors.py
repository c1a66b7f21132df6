"""The errors that a user can act on."""


class ItivizError(Exception):
    """A problem with the input or the machine. The message names the cause in one line."""


class DamagedFileError(ItivizError):
    """A file in the cache is missing, truncated or altered. Building again replaces it."""


class CallError(ItivizError):
    """One call to a model failed, for a reason that need not affect the next question."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down so that it can be quoted in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
