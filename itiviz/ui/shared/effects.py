"""The button and progress bar for measuring a study's head effects.

A *study* is one model with a probe (a linear classifier of true against false) for each attention
head. A head's *effect* is how much pushing that head's output alone moves the model from false
answers to true ones. It is measured once for each study, in a background job.
"""

from functools import partial

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.ui.shared import permissions, progress

_SLOT = "effects"  # The name of this kind of background job, of which one runs at a time.


def offer_measurement(study: Study, key: str) -> None:
    """Draw the button, or say why there is none. `key` tells two offers on one page apart."""
    if not permissions.current().can_run_jobs:  # The app is a public demo.
        st.caption("No effects can be measured in this demo.")
        return
    if study.kind != "contrast":  # The other kind has labelled questions, and no answers.
        st.caption("No effects can be measured in a study without true and false answers.")
        return
    if progress.show_if_running(_SLOT, key=key):
        return
    progress.show_if_failed(_SLOT, study.id)
    st.caption(
        "A head's *effect* is how much pushing it alone moves the model toward "
        f"{study.poles.wanted} answers."
    )
    if st.button("Measure the effects", key=f"effects {key}", help="Once, in about a minute."):
        work = partial(load_or_estimate_effects, study)
        progress.start_and_rerun(_SLOT, "Measuring every head's effect", work, study.id)
