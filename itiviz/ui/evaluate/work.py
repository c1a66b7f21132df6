"""The page's one long job, and the downloads that every result has."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.progress import Progress
from itiviz.steering.evaluation.sweeps import SWEEPING
from itiviz.steering.judging.agreement import agreement_text
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets
from itiviz.ui.shared import demo, progress, text, view

SLOT = "evaluate"


def status() -> None:
    """The running job, or how the last one ended if this visitor started it in this section."""
    job = jobs.latest(SLOT)
    with st.container():  # Always there, so that what follows keeps its place and state.
        if job and job.running:
            if st.session_state.get("evaluating", ("",))[0] != job.id:  # As after a reload.
                st.session_state["evaluating"] = job.id, view.current().section
            progress.watch(job, redraws=lambda status: status.stage == SWEEPING)
        elif job and st.session_state.get("evaluating") == (job.id, view.current().section):
            if job.error:
                text.notice(job.error, "error")
            elif job.result is None:
                text.notice("Stopped. What was measured is kept, and running it again resumes.")


def button(
    label: str,
    title: str,
    work: Callable[[Progress], Any],
    *,
    primary: bool = False,
    help: str = "",
) -> None:
    """Not a callback, which would see the fields as they were before the last edit."""
    if demo.on():
        return
    job = jobs.latest(SLOT)
    busy = bool(job and job.running)
    if st.button(
        label, type="primary" if primary else "secondary", help=help or None, disabled=busy
    ):
        job = jobs.start(SLOT, title, work, yields=True)
        st.session_state["evaluating"] = job.id, view.current().section
        view.write_url()
        job.wait(0.5)  # A saved result or a mistake needs no progress bar.
        st.rerun()


def invite(advice: str) -> None:
    """Where a result would stand."""
    text.notice(f"No such result is saved. {demo.NOTE}" if demo.on() else advice)


def judge_note(result: Result) -> None:
    if result.judge:
        text.caption(agreement_text(result.judge))


def downloads(result: Result, only: str | None = None) -> None:
    with st.container(horizontal=True):
        for name, content in result_sheets(result).items():
            if only in (None, name):
                key = f"{result.kind} {name}"
                options: dict[str, Any] = {"icon": ":material/download:", "type": "tertiary"}
                st.download_button(
                    name, content, name, "text/csv", key, on_click="ignore", **options
                )
