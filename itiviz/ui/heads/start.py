"""What the Heads page shows until a study is open: one button that builds the default study.

A study has a probe (a true/false classifier) for each attention head of one model, on one data set.
"""

from pathlib import Path

import streamlit as st

from itiviz.data.catalog import STARTER
from itiviz.figures import cells
from itiviz.ui.home import building
from itiviz.ui.shared import build_progress, open_study, permissions, progress, shell, text, view
from itiviz.ui.shared.open_study import BUILD_SLOT


def show() -> None:
    """Draw the running build, or the button, or say why there is no study."""
    requested = view.current().study
    # A link may ask for a study of other data, which only Home's form can check and build.
    asks_for_another = requested.id or not requested.has_default_data
    if open_study.is_building():
        build_progress.show()
    elif asks_for_another or not permissions.current().can_run_jobs:
        shell.require_study()
    else:
        _offer_default_study(building.BuildForm(requested.model, STARTER))


def _offer_default_study(form: building.BuildForm) -> None:
    """Draw what the study will show, the button, and why any earlier build came to nothing."""
    model = Path(form.model).name or "a small language model"
    left, right = st.columns([2, 3], gap="large")
    # On a phone the columns are stacked, and the empty grid would push the button off the screen.
    left.container(key="wide-screens-only").html(cells.empty_cells())
    with right:
        st.html(
            text.lead(
                "Find the parts of a model that know when something is false.",
                f"This has {model} read everyday questions with true and false answers, and "
                f"lights up the parts that tell them apart. {build_progress.WHAT_A_HEAD_IS}",
            )
        )
        with st.container():
            if job := progress.own_job(BUILD_SLOT):  # It may have been started on another page.
                progress.show_if_failed(BUILD_SLOT, job.about, building.STOPPED)
            is_busy = progress.show_if_running(BUILD_SLOT)
        if progress.job_button("Look at the heads", primary=True, disabled=is_busy):
            building.start_first_build(form)
        st.caption(
            "The first picture comes after the first questions, and the whole in a few minutes. "
            "The model is downloaded on first use. The result is saved as a *study*: "
            f"{open_study.definition('contrast')}."
        )
        shell.link(shell.HOME, "Use another model, or your own data")
