"""Every result that is saved with the study, and the one that is open."""

from functools import partial

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.results import conclusions, display
from itiviz.steering.results.kinds import Best, Comparison, Evaluation, Sweep
from itiviz.steering.results.saved import results_by_id
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import compare, single, sweep
from itiviz.ui.shared import text, view


def listing(study: Study) -> None:
    st.subheader("Saved results")
    state, found = view.current(), results_by_id(study)
    if not found:
        st.caption("None yet. Every sweep, best setting, evaluation and comparison is listed here.")
    for key, result in found.items():
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            if not result:
                text.caption(
                    f"A saved {key.partition('-')[0]} is damaged, or needs a later itiviz."
                )
                continue
            about = f"{text.when(result.created)} · {conclusions.of_protocol(result.protocol)}"
            if isinstance(result, Sweep):
                sides = (
                    ", ".join(f"{v:g}" for v in side)
                    for side in (result.grid.alphas, result.grid.ks)
                )
                about = "α {} · K {} · ".format(*sides) + about
            st.html(f"{text.strong(display.title(result))}<br>{text.small(about)}")
            show = partial(setattr, state, "result", key)
            st.button("Open", key=f"open {key}", on_click=show, disabled=key == state.result)


def opened(study: Study, steering: Steering | None) -> None:
    """As it was saved, whatever has become of its files."""
    state = view.current()
    st.button("Close this result", on_click=partial(setattr, state, "result", ""))
    if not (result := results_by_id(study).get(state.result)):
        text.notice("The result that was chosen is not saved with this study.", "warning")
        return
    st.html(f"{text.strong(display.heading(result))} {text.small(text.when(result.created))}")
    if isinstance(result, Sweep):
        sweep.figures(steering, result.grid, result, result if isinstance(result, Best) else None)
    elif isinstance(result, Comparison):
        compare.figures(result)
    elif isinstance(result, Evaluation):
        single.figures(result)
