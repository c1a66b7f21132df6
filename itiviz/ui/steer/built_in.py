"""Steering with the offsets that come with itiviz, where a study has none of its own."""

from dataclasses import replace

import streamlit as st

from itiviz.backend import jobs
from itiviz.data.catalog import STARTER
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import LEARNED, MASS_MEAN
from itiviz.steering.learning.offsets import has_offsets
from itiviz.steering.learning.shipped import built_in, holds_for, shipped
from itiviz.steering.measures.strength import TRAINED_RANGE
from itiviz.steering.shifts import Steering
from itiviz.ui.home import building
from itiviz.ui.shared import controls, demo, learning, shell, text, view

_LOADING = "Waiting for the model. It is downloaded on first use…"


def applies(study: Study | None) -> bool:
    """With a study, only if it is of the same model and has no offsets of its own."""
    if study is None:
        return view.current().means_built_in and shell.offers_built_in()
    if has_offsets(study) or controls.direction(study, built_in=True) != LEARNED:
        return False
    with st.spinner(_LOADING):
        return holds_for(study.model)


def steering(study: Study | None) -> Steering:
    state = view.current()
    with st.spinner(_LOADING):
        file = replace(shipped(), model=study.model) if study else built_in()

    if not study:
        st.session_state.setdefault(shell.NEXT_DIRECTION, "auto")
    # While nothing is chosen, the link stays the bare question, and a study can set its own.
    if study or state.alpha is not None or state.k is not None:
        state.direction, state.heads, state.ranking = LEARNED, "top", "accuracy"
    with st.container(border=True):
        cells = st.columns([5, 4, 3] if study else 2, gap="medium")
        with cells[0]:
            alpha = controls.alpha_slider(TRAINED_RANGE, LEARNED)
        with cells[1]:
            k = controls.k_slider(file.k, file.k, LEARNED)
        if study:
            with cells[2]:
                controls.direction_box(LEARNED)
        text.caption(
            f"α sets how hard {file.model.short_name} is pushed, and K on how many of its "
            "attention heads. These pushes (offsets) come with itiviz, and add no knowledge."
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            if study:
                learning.offer(study)
                controls.paper_button()
            elif not demo.on():
                _paper_button()
    return file.top(k).at(alpha)


def offer() -> None:
    """For a link whose steering needs a study, where none is open."""

    def start_afresh() -> None:
        st.session_state["view"] = view.current().without_study()

    if shell.offers_built_in():
        st.button("Steer with the built-in offsets, which need no study", on_click=start_afresh)


def _paper_button() -> None:
    if st.button(
        "Use mass-mean, the paper's method (builds a study)",
        disabled=bool(jobs.running(shell.BUILD)),
        help="It needs a study, so this builds one on the starter set. That takes a minute or two.",
    ):
        st.session_state[shell.NEXT_DIRECTION] = MASS_MEAN
        building.start(building.Order(shipped().model.name, STARTER))
