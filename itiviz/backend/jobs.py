"""Long work on its own thread, so that it outlives the page that started it."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from itiviz.core import settings
from itiviz.core.errors import ItivizError, encodable, explaining_system, first_line
from itiviz.core.progress import Progress


class _StoppedError(Exception):
    pass


@dataclass(frozen=True)
class Status:
    """Where a stage stands. `total` is 0 and `seconds_left` None while they are unknown."""

    stage: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


class Job:
    """Ends with a `result`, an `error` for the user, or neither when it was stopped.

    A job that `yields` pauses whenever someone is waiting in `foreground`. `about` is what
    its owner asked for, by which a page knows whether its outcome still applies.
    """

    def __init__(
        self, title: str, work: Callable[[Progress], Any], *, yields: bool, about: Any = None
    ) -> None:
        self.id = uuid.uuid4().hex[:8]
        self.title, self.about = encodable(title), about
        self.status = Status()
        self.result: Any = None
        self.error: str | None = None
        self.stopping = False
        self._yields = yields
        self._stage_start = (0.0, 0)
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Takes effect at the work's next report of progress."""
        self.stopping = True

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            with explaining_system():
                self.result = work(self._progress)
        except _StoppedError:
            pass
        except ItivizError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.title)
            self.error = f"Unexpected {type(error).__name__}: {first_line(error)}"

    def _progress(self, stage: str, done: int, total: int) -> None:
        paused = time.monotonic()
        while self._yields and _waiting and not self.stopping:
            time.sleep(0.1)
        if self.stopping:
            raise _StoppedError
        now = time.monotonic()
        began, skipped = self._stage_start
        began += now - paused
        if stage != self.status.stage:
            began, skipped = now, done  # A resumed stage does not start from zero.
        self._stage_start = (began, skipped)
        left = (now - began) * (total - done) / (done - skipped) if done > skipped else None
        self.status = Status(stage, done, total, left)


_KEPT_OWNERS = 64
_jobs: dict[tuple[str, str], Job] = {}
_lock = threading.Lock()
_waiting: set[object] = set()


def start(
    slot: str,
    owner: str,
    title: str,
    work: Callable[[Progress], Any],
    *,
    yields: bool,
    about: Any = None,
) -> Job | None:
    """A slot runs one job at a time, whoever owns it. None if it is taken."""
    if settings.demo():
        raise ItivizError("A demo starts no long jobs.")
    with _lock:
        if running(slot):
            return None
        _jobs.pop((slot, owner), None)
        _jobs[slot, owner] = job = Job(title, work, yields=yields, about=about)
        for key in [key for key in _jobs if key[0] == slot][:-_KEPT_OWNERS]:
            del _jobs[key]
        return job


def running(slot: str) -> Job | None:
    """Whoever owns it."""
    return next((job for key, job in _jobs.copy().items() if key[0] == slot and job.running), None)


def latest(slot: str, owner: str) -> Job | None:
    return _jobs.get((slot, owner))


@contextmanager
def foreground() -> Iterator[None]:
    """Mark work that someone is watching."""
    _waiting.add(token := object())
    try:
        yield
    finally:
        _waiting.discard(token)
