"""Shows a study while it is being built: its progress, beside a provisional heatmap.

A study has a probe (a true/false classifier) for each attention head of one model. Its build is a
background job, which shares an estimate of the probes' accuracy whenever it has a better one.
"""

import streamlit as st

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
    estimate: Provisional | None = job.interim
    left, right = st.columns([2, 3], gap="large")
    if estimate is None:
        left.html(cells.empty_cells())
    else:
        left.html(cells.accuracy_cells(estimate.accuracy, estimate.guessing))
    with right:
        _explain(estimate)
        progress.show_if_running(BUILD_SLOT, rerun_if=lambda: job.interim is not estimate)
        st.caption("You can reload or leave this page. The build goes on.")


def _explain(estimate: Provisional | None) -> None:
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
