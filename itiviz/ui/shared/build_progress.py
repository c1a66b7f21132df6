"""Shows a study while it is being built: its progress, beside a provisional heatmap.

A study has a probe (a true/false classifier) for each attention head of one model. Its build is a
background job, which shares an estimate of the probes' accuracy whenever it has a better one.
"""

from functools import lru_cache

import streamlit as st

from itiviz.backend.jobs import Job
from itiviz.figures import cells
from itiviz.probing.study.provisional import Provisional
from itiviz.ui.shared import progress, text
from itiviz.ui.shared.open_study import BUILD_SLOT

WHAT_A_HEAD_IS = (
    "Each cell is an attention head, one of the small parts with which a model's layers read text."
)


def show() -> None:
    """Draw this visitor's running build."""
    job = progress.own_job(BUILD_SLOT)
    if job is None:
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        _heatmap(job)
    with right:
        _explanation(job)
        progress.show_if_running(BUILD_SLOT)
        st.caption("You can reload or leave this page. The build goes on.")


@st.fragment(run_every=1)
def _heatmap(job: Job) -> None:
    st.html(_heatmap_html(job.interim))


@lru_cache(maxsize=2)
def _heatmap_html(estimate: Provisional | None) -> str:
    if estimate is None:
        return cells.empty_cells()
    return cells.accuracy_cells(estimate.accuracy, estimate.guessing)


@st.fragment(run_every=1)
def _explanation(job: Job) -> None:
    estimate: Provisional | None = job.interim
    if estimate is None:
        heading = "The picture appears once the model has read the first questions."
        details = WHAT_A_HEAD_IS
    else:
        terms = estimate.terms
        heading = (
            f"Provisional: from {estimate.rows:,} of {estimate.total_rows:,} {terms.rows} so far."
        )
        details = (
            f"{WHAT_A_HEAD_IS} The brighter it is, the more often its output alone tells "
            f"{terms.true} {terms.rows} from {terms.false} ones. Some cells are bright by luck for "
            "now. The picture sharpens as the rest are read."
        )
    # The fixed height keeps the Stop button below from moving when the text changes.
    st.html(f'<div style="min-height:9rem">{text.lead(heading, details)}</div>')
