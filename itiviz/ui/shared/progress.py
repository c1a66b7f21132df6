"""A running job's progress bar, time left and Stop button."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from itiviz.backend import jobs
from itiviz.backend.jobs import Job, Status
from itiviz.core.progress import Progress
from itiviz.ui.shared import text, view


def start(
    slot: str, title: str, work: Callable[[Progress], object], *, yields: bool = True
) -> NoReturn:
    """Starts the job, and redraws the page with it."""
    st.session_state[f"job {slot}"] = job = jobs.start(slot, title, work, yields=yields)
    view.write_url()
    job.wait(0.5)  # A saved result or a mistake needs no progress bar.
    st.rerun()


def running(slot: str, stopped: str = "", redraws: str = "") -> bool:
    """Shows the slot's job while it runs. Then it shows why this visitor's gave no result."""
    if (job := jobs.latest(slot)) and job.running:
        st.session_state[f"job {slot}"] = job  # As after a reload.
        watch(job, redraws)
        return True
    if (job := st.session_state.get(f"job {slot}")) and job.error:
        text.notice(job.error, "error")
    elif job and job.stopping and stopped:
        text.notice(stopped)
    return False


def watch(job: Job, redraws: str = "") -> None:
    """Reruns the page when the job ends, and on each step of the stage `redraws`."""

    def step() -> int | None:
        return job.status.done if job.status.stage == redraws else None

    drawn = step()
    _bar(job, lambda: step() != drawn)


@st.fragment(run_every=1)
def _bar(job: Job, has_moved: Callable[[], bool]) -> None:
    if not job.running or has_moved():
        st.rerun()
    status = job.status
    st.text(job.title)
    text.caption("Stopping…" if job.stopping else describe(status))  # A stage can name a file.
    st.progress(status.done / status.total if status.total else 0.0)
    st.button("Stop", key=f"stop {job.id}", on_click=job.stop, disabled=job.stopping)


@st.fragment(run_every=1)
def awaited(job: Job, message: str) -> None:
    """For a job that reports nothing and cannot be stopped."""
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
