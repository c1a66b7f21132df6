"""Steers with the built-in offsets: a learned steering that ships with itiviz for two models.

To steer is to add α times a vector, here called an *offset*, to the output of each of K attention
heads. The built-in offsets need no study (a model probed on a data set), so a newcomer sees steered
answers at once. They are also used for a study of that model that has not learned offsets of its
own. The alternative, *mass-mean*, is the paper's direction: the true answers' mean activation minus
the false answers'. It does need a study.

`view.current()` holds the visitor's choices, and the page's link is made from them.
"""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import jobs
from itiviz.confidence.studies import is_quiz_study
from itiviz.data.catalog import STARTER
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import LEARNED, MASS_MEAN
from itiviz.steering.learning.offsets import has_offsets
from itiviz.steering.learning.shipped import built_in, holds_for, shipped
from itiviz.steering.measures.strength import TRAINED_RANGE
from itiviz.steering.shifts import Steering
from itiviz.ui.home import building
from itiviz.ui.shared import (
    controls,
    learning,
    open_study,
    permissions,
    progress,
    shell,
    text,
    url,
    view,
)
from itiviz.ui.steer.source import KRange, Source

_LOADING = "Waiting for the model. It is downloaded on first use…"


def applies(study: Study | None) -> bool:
    """Return whether the page should steer with the built-in offsets."""
    if study is None:
        return view.current().means_built_in and open_study.can_use_built_in()
    if study.poles.are_named:  # The built-in offsets push toward true.
        return False
    if has_offsets(study) or controls.resolve_direction(study, has_built_in=True) != LEARNED:
        return False
    with st.spinner(_LOADING):
        return holds_for(study.model)  # Whether it has the weights that they were learned on.


def source(study: Study | None, settings: DeltaGenerator) -> Source:
    """Return the steering at the visitor's α and K, and draw the alternatives in `settings`."""
    steering = _load(study)
    with settings:
        if study:
            controls.direction_box(LEARNED)
        _offer_alternatives(study, steering, stacked=False)
    k = min(view.current().steering.k or steering.k, steering.k)
    alpha = controls.current_alpha(TRAINED_RANGE)
    url.write()  # Put α in the address bar.
    k_range = KRange(default=steering.k, largest=steering.k, steering_with=steering.top)
    return Source(steering.top(k).at(alpha), "the built-in steering", TRAINED_RANGE, k_range)


def steering_controls(study: Study | None, *, stacked: bool = False) -> Steering:
    """Draw the sliders, side by side or `stacked`, and return the steering that they set."""
    steering = _load(study)
    with st.container(border=not stacked):
        cells = controls.cells([4, 4, 4, 3] if study else [1, 1, 1], stacked=stacked)
        with cells[0]:
            alpha = controls.alpha_slider(TRAINED_RANGE, LEARNED)
        with cells[1]:
            k = controls.k_slider(default=steering.k, max_k=steering.k, direction=LEARNED)
        with cells[2]:
            controls.decline_slider(steering)
        if study:
            with cells[3]:
                controls.direction_box(LEARNED)
        _offer_alternatives(study, steering, stacked=stacked)
    return steering.top(k).at(alpha)


def _load(study: Study | None) -> Steering:
    """Return the built-in steering on all its heads, and note in the view that it is in use."""
    state = view.current().steering
    with st.spinner(_LOADING):
        # Both functions read the offsets' file. `built_in` also picks the model's revision.
        if study:
            steering = replace(shipped(study.model.name), model=study.model)
        else:
            steering = built_in(view.current().study.model)
    if study and is_quiz_study(study):  # It has a confidence of its own, which is used instead.
        steering = steering.with_confidence(study)
    if not study:
        # When a study is opened later, it gets its own default direction.
        st.session_state.setdefault(open_study.NEXT_DIRECTION, "auto")
    # Record the setting only once the visitor has a study or has moved a slider. Until then the
    # link holds only the question, and a study that is opened can apply its own defaults.
    if study or state.alpha is not None or state.k is not None:
        state.direction = LEARNED
        state.heads = "top"
        state.ranking = "accuracy"
    return steering


def _offer_alternatives(study: Study | None, steering: Steering, *, stacked: bool) -> None:
    text.caption(
        "The built-in steering comes with itiviz. It was trained to change the answers of "
        f"{steering.model.short_name}, and adds no knowledge."
    )
    with st.container(horizontal=not stacked, vertical_alignment="center"):
        if study:
            learning.offer_training(study)
            controls.mass_mean_button()
        else:
            _build_for_mass_mean_button(steering.model.name)


def explain_absence() -> None:
    """Say why there is nothing to steer with, and offer only what this visitor can do about it."""
    if permissions.current().can_run_jobs or saved.studies():
        shell.require_study()
    elif open_study.can_use_built_in():
        text.notice("This link needs a study, and this demo has none.")
    else:
        text.notice("This demo has no model to steer.")
    switch_button()


def switch_button() -> None:
    """Offer the built-in offsets to a visitor whose link needs a study, while none is open."""
    if open_study.can_use_built_in():
        label = "Use the built-in steering, which needs no study"
        st.button(label, on_click=view.reset_all_but_question)


def _build_for_mass_mean_button(model: str) -> None:
    pressed = progress.job_button(
        "Use the average difference, the paper's method (builds a study)",
        disabled=bool(jobs.running(open_study.BUILD_SLOT)),
        help="It needs a study: the model read on a set of true and false answers. That takes a "
        "minute or two.",
    )
    if pressed:
        st.session_state[open_study.NEXT_DIRECTION] = MASS_MEAN
        building.start_build(building.BuildForm(model, STARTER))
