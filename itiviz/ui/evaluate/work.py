"""What the Evaluate page's sections share: their background job, and a result's downloads.

The page scores a model that is steered toward true answers, and can write a copy of that model. All
such work runs on a background thread, in one named *slot*. A slot runs one job at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from itiviz.backend import jobs
from itiviz.steering.evaluation.sweeps import SWEEPING
from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets
from itiviz.ui.shared import permissions, progress, text, url

_SLOT = "evaluate"
_STATUS_IS_SHOWN = "evaluate status"  # A `session_state` key, which is reset on every run.


def start_button(
    label: str, title: str, work: progress.Work, *, primary: bool = False, help: str | None = None
) -> None:
    """Draw a button that starts `work` as the page's job. `title` heads the job's progress bar.

    The button has no `on_click` callback, because that would see the page's values as they were
    before the last edit. The job is tagged with the page's query string, which holds all of the
    visitor's choices. So if it fails, its error is shown only until one of them changes.
    """
    if progress.job_button(label, primary=primary, help=help, disabled=is_running()):
        progress.start_and_rerun(_SLOT, title, work, url.current_query())


@contextmanager
def status_shown() -> Iterator[None]:
    """Draw the job's status above the block, unless the block has drawn it in a better place.

    A running job can therefore always be seen and stopped, whatever else the page shows.
    """
    st.session_state[_STATUS_IS_SHOWN] = False
    above = st.container()
    yield
    if not st.session_state[_STATUS_IS_SHOWN]:
        with above:
            show_status()


def show_status() -> None:
    """Draw the job's progress, or why it gave no result.

    During a sweep, which scores a grid of settings, the whole page is redrawn after each setting.
    """
    st.session_state[_STATUS_IS_SHOWN] = True
    with st.container():  # Always there, so that what follows keeps its place and state.
        progress.show_if_running(_SLOT, rerun_during=SWEEPING)
        stopped = "Stopped. What was measured is kept, and running it again resumes."
        progress.show_if_failed(_SLOT, url.current_query(), stopped)


def is_running() -> bool:
    return jobs.running(_SLOT) is not None


def last_result() -> object:
    """Return what this visitor's latest job gave, or None."""
    job = progress.own_job(_SLOT)
    return job.result if job else None


def show_no_result(advice: str) -> None:
    """Draw a notice where a result would be, with `advice` on how to make it.

    A visitor who may not start jobs, as in a public read-only demo, is told that instead.
    """
    if permissions.current().can_run_jobs:
        text.notice(advice)
    else:
        text.notice(f"No such result is saved. {permissions.DEMO_NOTE}")


def show_judge_agreement(result: Result) -> None:
    """If a model (the judge) graded the result's answers, say how well it agrees with people."""
    if result.judge:
        text.caption(describe_agreement(result.judge))


def download_buttons(result: Result) -> None:
    """Draw a button for each of the result's tables, which downloads it as a CSV file."""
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
