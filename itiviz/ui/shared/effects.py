"""Starting, watching and stopping the measurement of a study's effects."""

from functools import partial

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.ui.shared import demo, progress

_SLOT = "effects"


def offer(study: Study, place: str) -> None:
    """For a study that has none yet. `place` tells two offers on one page apart."""
    if demo.on() or study.kind != "contrast":
        reason = "this demo" if demo.on() else "a study without true and false answers"
        st.caption(f"No effects can be measured in {reason}.")
        return
    if progress.running(_SLOT, place=place):
        return
    progress.ended(_SLOT, study.id)
    st.caption("A head can read truth without causing it. Effects show which ones move the answer.")
    if st.button("Measure the effects", key=f"effects {place}", help="Once, in about a minute."):
        work = partial(load_or_estimate_effects, study)
        progress.redraw(progress.begin(_SLOT, "Measuring every head's effect", work, study.id))
