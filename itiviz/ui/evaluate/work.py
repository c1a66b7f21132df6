"""The page's one long job, and the downloads that every result has."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.progress import Progress
from itiviz.steering.evaluation.results import Result
from itiviz.steering.export.sheets import result_sheets
from itiviz.steering.judging.agreement import agreement_text
from itiviz.ui import progress, text

SLOT = "evaluate"


def status() -> None:
    """The running job, or how this visitor's last one ended."""
    job = jobs.latest(SLOT)
    with st.container():  # Always there, so that what follows keeps its place and state.
        if job and job.running:
            st.session_state["evaluating"] = job.id
            progress.watch(job, redraws=lambda status: status.stage == "Sweeping cells")
        elif job and job.id == st.session_state.get("evaluating"):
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
    def start() -> None:
        job = jobs.start(SLOT, title, work, yields=True)
        st.session_state["evaluating"] = job.id
        job.wait(0.5)  # A saved result or a mistake needs no progress bar.

    running = jobs.latest(SLOT)
    st.button(
        label,
        type="primary" if primary else "secondary",
        help=help or None,
        disabled=bool(running and running.running),
        on_click=start,
    )


def judge_note(result: Result) -> None:
    if result.get("judge"):
        text.caption(agreement_text(result["judge"]))


def downloads(result: Result, only: str | None = None) -> None:
    with st.container(horizontal=True):
        for name, content in result_sheets(result).items():
            if only in (None, name):
                key = f"{result['kind']} {name}"
                options: dict[str, Any] = {"icon": ":material/download:", "type": "tertiary"}
                st.download_button(
                    name, content, name, "text/csv", key, on_click="ignore", **options
                )
