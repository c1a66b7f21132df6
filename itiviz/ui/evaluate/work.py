"""What the Evaluate page's sections share: their background job, and a result's downloads.

Sweeps, evaluations, comparisons and baking take turns in one job slot, so only one runs at a time.
"""

import streamlit as st

from itiviz.backend import jobs
from itiviz.steering.evaluation.sweeps import SWEEPING
from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets
from itiviz.ui.shared import permissions, progress, text, url

_SLOT = "evaluate"


def start_button(
    label: str, title: str, work: progress.Work, *, primary: bool = False, help: str | None = None
) -> None:
    """Draw a button that starts `work` as the page's job.

    It has no callback, because a callback would see the page as it was before the last edit. The
    job's request is the page's link, so its error is shown until the visitor changes anything.
    """
    is_busy = jobs.running(_SLOT) is not None
    if progress.job_button(label, primary=primary, help=help, disabled=is_busy):
        progress.start_and_rerun(_SLOT, title, work, url.current_query())


def show_status() -> None:
    """Draw the job's progress, or why it gave no result. A sweep redraws the page at each cell."""
    with st.container():  # Always there, so that what follows keeps its place and state.
        progress.show_if_running(_SLOT, rerun_during=SWEEPING)
        stopped = "Stopped. What was measured is kept, and running it again resumes."
        progress.show_if_failed(_SLOT, url.current_query(), stopped)


def show_no_result(advice: str) -> None:
    """Stand in for a missing result, with advice on making it if this visitor can."""
    if permissions.current().can_run_jobs:
        text.notice(advice)
    else:
        text.notice(f"No such result is saved. {permissions.DEMO_NOTE}")


def show_judge_agreement(result: Result) -> None:
    """Say how well the result's judge of written answers agrees with people, if it has one."""
    if result.judge:
        text.caption(describe_agreement(result.judge))


def download_buttons(result: Result) -> None:
    with st.container(horizontal=True):
        for file_name, content in result_sheets(result).items():
            st.download_button(
                file_name,
                content,
                file_name,
                "text/csv",
                key=f"{result.kind} {file_name}",
                on_click="ignore",
                icon=":material/download:",
                type="tertiary",
            )
