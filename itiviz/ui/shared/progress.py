"""A visitor's jobs: starting one, its progress bar and Stop button, and how it ended."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from itiviz.backend import jobs
from itiviz.backend.jobs import Job, Status
from itiviz.core.progress import Progress
from itiviz.ui.shared import text, view, visitor

_BUSY = "The machine is busy with someone else's work of this kind. This can start after it."


def own(slot: str) -> Job | None:
    return jobs.latest(slot, visitor.identity())


def begin(
    slot: str,
    title: str,
    work: Callable[[Progress], object],
    about: object = None,
    *,
    yields: bool = True,
) -> Job | None:
    """None if another job has the slot."""
    return jobs.start(slot, visitor.identity(), title, work, yields=yields, about=about)


def redraw(job: Job | None) -> NoReturn:
    """After `begin`."""
    view.write_url()
    if job:
        job.wait(0.5)  # A saved result or a mistake needs no progress bar.
    st.rerun()


def running(slot: str, redraws: str = "", *, place: str = "") -> bool:
    """Shows this visitor's running job, or only that another's has the slot.

    It reruns the page when the job ends, and on each step of the stage `redraws`.
    """

    def step(job: Job) -> int | None:
        return job.status.done if job.status.stage == redraws else None

    if (job := jobs.running(slot)) and job is own(slot):
        drawn = step(job)
        _bar(job, lambda same: step(same) != drawn, place)
    elif job:
        awaited(job, _BUSY)
    return bool(job)


def ended(slot: str, about: object, stopped: str = "") -> None:
    """Why this visitor's job gave no result, as long as they ask for the same thing."""
    if (job := own(slot)) and not job.running and job.about == about:
        if job.error:
            text.notice(job.error, "error")
        elif job.stopping and job.result is None and stopped:
            text.notice(stopped)


@st.fragment(run_every=1)
def _bar(job: Job, has_moved: Callable[[Job], bool], place: str) -> None:
    if not job.running or has_moved(job):
        st.rerun()
    status = job.status
    st.text(job.title)
    text.caption("Stopping…" if job.stopping else describe(status))  # A stage can name a file.
    st.progress(status.done / status.total if status.total else 0.0)
    st.button("Stop", key=f"stop {job.id}{place}", on_click=job.stop, disabled=job.stopping)


@st.fragment(run_every=1)
def awaited(job: Job, message: str) -> None:
    """For a job whose progress is not shown, and which cannot be stopped from here."""
    if not job.running:
        st.rerun()
    st.status(message)


def describe(status: Status) -> str:
    if not status.total:
        return f"{status.stage}…"
    counted = f"{status.stage}: {status.done:,} of {status.total:,}"
    if status.seconds_left is None:
        return counted
    minutes, seconds = divmod(5 * max(1, round(status.seconds_left / 5)), 60)
    left = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    return f"{counted}, about {left} left"
