"""Runs long work on a background thread, so that it outlives the script that started it.

Streamlit runs a page's script again after every click. A page calls `start`, and on later runs
finds the job with `latest` and reads its `status`. Jobs are kept by slot and owner. A slot is the
name of a kind of work, such as running a benchmark, and runs one job at a time. An owner is the
visitor who started the job.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from itiviz.core import settings
from itiviz.core.errors import ItivizError, encodable, explain_system_errors, first_line
from itiviz.core.progress import Progress


class _StoppedError(Exception):
    """Raised inside a job's progress callback, to end its work."""


@dataclass(frozen=True)
class Status:
    """A job's current stage and its progress. Until known, `total` is 0 and `seconds_left` None."""

    stage: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


class Job:
    """A thread that runs `work(progress)`, and starts at once.

    It ends with a `result`, an `error` for the user, or neither when it was stopped. If `yields` is
    true, it pauses while any `foreground` block is open, so that it does not slow down an answer.
    `about` is any value that describes the request. A page compares it with its present settings,
    to see whether the job's outcome still applies. `interim` is what the work last passed to
    `share_interim`.
    """

    def __init__(
        self, title: str, work: Callable[[Progress], Any], *, yields: bool, about: Any = None
    ) -> None:
        self.id = uuid.uuid4().hex[:8]
        self.title = encodable(title)  # A file's name in it may not be valid Unicode.
        self.about = about
        self.status = Status()
        self.result: Any = None
        self.interim: Any = None
        self.error: str | None = None
        self.stopping = False
        self._yields = yields
        self._stage_start_time = 0.0
        self._done_at_stage_start = 0
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Ask the work to end, which it does at its next report of progress."""
        self.stopping = True

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        _this_thread.job = self
        try:
            with explain_system_errors():
                self.result = work(self._progress)
        except _StoppedError:
            pass
        except ItivizError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.title)
            self.error = f"Unexpected {type(error).__name__}: {first_line(error)}"

    def _progress(self, stage: str, done: int, total: int) -> None:
        """The work's callback. It pauses or stops the work if need be, and updates `status`."""
        pause_start = time.monotonic()
        while self._yields and _waiting and not self.stopping:
            time.sleep(0.1)
        if self.stopping:
            raise _StoppedError
        now = time.monotonic()
        if stage == self.status.stage:
            self._stage_start_time += now - pause_start  # A pause says nothing about the speed.
        else:
            self._stage_start_time = now
            self._done_at_stage_start = done  # A resumed stage does not start from zero.
        newly_done = done - self._done_at_stage_start
        seconds_left = None
        if newly_done > 0:
            seconds_left = (now - self._stage_start_time) * (total - done) / newly_done
        self.status = Status(stage, done, total, seconds_left)


_MAX_JOBS_PER_SLOT = 64  # Beyond this many, a slot's oldest jobs are forgotten.
_jobs: dict[tuple[str, str], Job] = {}  # By (slot, owner), the oldest first.
_lock = threading.Lock()
_this_thread = threading.local()  # On a job's thread, `_this_thread.job` is that job.
_waiting: set[object] = set()  # A token for each open `foreground` block.


def start(
    slot: str,
    owner: str,
    title: str,
    work: Callable[[Progress], Any],
    *,
    yields: bool,
    about: Any = None,
) -> Job | None:
    """Start a job, or return None if the slot is running one, whoever owns that."""
    if settings.demo():  # The app is open to the public, and shows only saved work.
        raise ItivizError("A demo starts no long jobs.")
    with _lock:
        if running(slot):
            return None
        _jobs.pop((slot, owner), None)  # So that the new job goes to the end of the dict.
        job = Job(title, work, yields=yields, about=about)
        _jobs[slot, owner] = job
        owners = [job_owner for job_slot, job_owner in _jobs if job_slot == slot]
        for old_owner in owners[:-_MAX_JOBS_PER_SLOT]:
            del _jobs[slot, old_owner]
        return job


def share_interim(result: object) -> None:
    """From a job's work, give the pages a rough result to show until the real one is ready."""
    _this_thread.job.interim = result


def running(slot: str) -> Job | None:
    """The job that the slot is running, whoever owns it."""
    for (job_slot, _), job in _jobs.copy().items():
        if job_slot == slot and job.running:
            return job
    return None


def latest(slot: str, owner: str) -> Job | None:
    """The owner's last job in this slot, whether it is running or has ended."""
    return _jobs.get((slot, owner))


@contextmanager
def foreground() -> Iterator[None]:
    """Mark work that someone is watching. Jobs that yield pause until the block ends."""
    token = object()
    _waiting.add(token)
    try:
        yield
    finally:
        _waiting.discard(token)
