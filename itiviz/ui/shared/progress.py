"""Starts background jobs from a page, and draws their progress bars, Stop buttons and errors.

A job (`backend/jobs.py`) is long work on its own thread, so it outlives reruns and reloads. Each
kind of job has a *slot*, a name such as "build". A slot runs one job at a time for all visitors.
A job also records, as `about`, the *request* that it was started for, so that a page shows its
error only while the visitor still asks for the same thing.
"""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from itiviz.backend import jobs
from itiviz.backend.jobs import Job, Status
from itiviz.core.progress import Progress
from itiviz.ui.shared import permissions, text, url, visitor

Work = Callable[[Progress], object]
"""A job's function. It receives a callback through which it reports its progress."""

_BUSY = "The machine is busy with such work from another browser. This can start after it."


def own_job(slot: str) -> Job | None:
    """Return this visitor's latest job in the slot, whether it is running or has ended."""
    return jobs.latest(slot, visitor.identity())


def start_job(
    slot: str, title: str, work: Work, request: object = None, *, pausable: bool = True
) -> Job | None:
    """Start a job for this visitor, or return None if the slot is taken.

    A `pausable` job waits while any visitor is waiting for an answer.
    """
    return jobs.start(slot, visitor.identity(), title, work, yields=pausable, about=request)


def rerun_after_start(job: Job | None) -> NoReturn:
    """Run the page again, so that it shows the job that has just been started."""
    url.write()  # Put the visitor's choices in the address bar first.
    if job:
        job.wait(0.5)  # A saved result or an early error then needs no progress bar.
    st.rerun()


def start_and_rerun(
    slot: str, title: str, work: Work, request: object = None, *, pausable: bool = True
) -> NoReturn:
    rerun_after_start(start_job(slot, title, work, request, pausable=pausable))


def job_button(
    label: str,
    *,
    primary: bool = False,
    help: str | None = None,
    disabled: bool = False,
    key: str | None = None,
) -> bool:
    """Draw a button for starting a job, if this visitor may, and return whether it was pressed."""
    if not permissions.current().can_run_jobs:
        return False
    return st.button(
        label, type="primary" if primary else "secondary", help=help, disabled=disabled, key=key
    )


def show_if_running(
    slot: str,
    *,
    rerun_during: str = "",
    rerun_if: Callable[[], bool] = lambda: False,
    key: str = "",
) -> bool:
    """Draw the progress of the slot's running job, and return whether there is one.

    Of another visitor's job, this says only that the machine is busy. The page is rerun when the
    job ends, after every step of the stage named `rerun_during`, and once `rerun_if` returns true.
    `key` tells apart two bars for one job on one page.
    """
    job = jobs.running(slot)
    if job is None:
        return False
    if job is own_job(slot):
        steps_when_drawn = _steps_done_in(job, rerun_during)

        def is_page_outdated() -> bool:
            return _steps_done_in(job, rerun_during) != steps_when_drawn or rerun_if()

        _progress_bar(job, is_page_outdated, key)
    else:
        show_waiting(job, _BUSY)
    return True


def show_if_failed(slot: str, request: object, stopped_message: str = "") -> None:
    """Say why this visitor's last job gave no result, if it was started for this `request`."""
    job = own_job(slot)
    if job is None or job.running or job.about != request:
        return
    if job.error:
        text.notice(job.error, "error")
    elif job.stopping and job.result is None and stopped_message:
        text.notice(stopped_message)


@st.fragment(run_every=1)
def _progress_bar(job: Job, is_page_outdated: Callable[[], bool], key: str) -> None:
    """Redraw every second. Rerun the whole page when the job ends or the page is outdated."""
    if not job.running or is_page_outdated():
        st.rerun()
    status = job.status
    st.text(job.title)
    # A stage can name a user's file, so this uses the caption that does not render Markdown.
    text.caption("Stopping…" if job.stopping else describe(status))
    st.progress(status.done / status.total if status.total else 0.0)
    st.button("Stop", key=f"stop {job.id}{key}", on_click=job.stop, disabled=job.stopping)


def _steps_done_in(job: Job, stage: str) -> int | None:
    """Return how many steps of this stage are done, or None if the job is in another stage."""
    status = job.status
    return status.done if status.stage == stage else None


@st.fragment(run_every=1)
def show_waiting(job: Job, message: str) -> None:
    """Draw a spinner with no Stop button, and rerun the page when the job ends."""
    if not job.running:
        st.rerun()
    st.status(message)


def describe(status: Status) -> str:
    """Return a line such as "Reading: 30 of 120, about 1 min 5 s left"."""
    if not status.total:
        return f"{status.stage}…"
    counted = f"{status.stage}: {status.done:,} of {status.total:,}"
    if status.seconds_left is None:
        return counted
    rounded_seconds = 5 * max(1, round(status.seconds_left / 5))  # To the nearest 5, and never 0.
    minutes, seconds = divmod(rounded_seconds, 60)
    time_left = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    return f"{counted}, about {time_left} left"
