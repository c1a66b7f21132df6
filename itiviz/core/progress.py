"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage, the units done and the total (0 if unknown). Raise in it to stop."""


def silent(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def within(progress: Progress, name: str) -> Progress:
    """Puts `name` before each stage."""
    return lambda stage, done, total: progress(f"{name} · {stage}" if name else stage, done, total)
