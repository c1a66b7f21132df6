"""The callback by which long work reports its progress, to a bar, a page or a user's code."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of the current stage, the steps done and their total (0 if unknown).

A callback can stop the work by raising an exception.
"""


def silent(stage: str, done: int, total: int) -> None:
    """A `Progress` that does nothing, which is the default."""


def prefix_stages(progress: Progress, name: str) -> Progress:
    """A `Progress` for one part of a job, which reports each stage as "name · stage"."""

    def report(stage: str, done: int, total: int) -> None:
        progress(f"{name} · {stage}" if name else stage, done, total)

    return report
