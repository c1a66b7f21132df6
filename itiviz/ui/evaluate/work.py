"""The page's one long job, and the downloads that every result has."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.progress import Progress
from itiviz.steering.evaluation.sweeps import SWEEPING
from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets
from itiviz.ui.shared import demo, progress, text, view

SLOT = "evaluate"


def _asked() -> object:
    """An error is about the page as it stood."""
    return view.to_parameters(view.current())


def status() -> None:
    with st.container():  # Always there, so that what follows keeps its place and state.
        progress.running(SLOT, redraws=SWEEPING)
        stopped = "Stopped. What was measured is kept, and running it again resumes."
        progress.ended(SLOT, _asked(), stopped)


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
    busy = bool(jobs.running(SLOT))
    if st.button(
        label, type="primary" if primary else "secondary", help=help or None, disabled=busy
    ):
        progress.redraw(progress.begin(SLOT, title, work, _asked()))


def invite(advice: str) -> None:
    """Where a result would stand."""
    text.notice(f"No such result is saved. {demo.NOTE}" if demo.on() else advice)


def judge_note(result: Result) -> None:
    if result.judge:
        text.caption(describe_agreement(result.judge))


def downloads(
    result: Result,
) -> None:
    options: dict[str, Any] = {"icon": ":material/download:", "type": "tertiary"}
    with st.container(horizontal=True):
        for name, content in result_sheets(result).items():
            key = f"{result.kind} {name}"
            st.download_button(name, content, name, "text/csv", key, on_click="ignore", **options)
