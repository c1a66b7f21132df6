"""The steering controls that the Heads, Steer and Evaluate pages share."""

import math
from typing import Any

import streamlit as st

from itiviz.backend import workbench
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import (
    DIRECTIONS,
    LEARNED,
    MASS_MEAN,
    DirectionName,
    is_trained,
)
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.learning.offsets import has_offsets
from itiviz.steering.measures import strength
from itiviz.steering.measures.strength import TRAINED_RANGE, AlphaRange
from itiviz.steering.selection import default_k, select
from itiviz.steering.setting import Selection
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import demo, effects, learning, text, view, widgets

_SELECTIONS = {
    "top": "Top K",
    "effect": "Top K by effect",
    "picked": "Picked",
    "points": "Point-wise",
    "all": "All",
}
_UNCALIBRATED = AlphaRange(1.0, 10.0)
_IN_OFFSETS = "1 and −1 are the strengths that were trained."
_IN_SIGMA = (
    "It counts standard deviations (σ) of each head's activations. The default and the range come "
    "from measured KL."
)


def direction(study: Study, *, built_in: bool = False) -> DirectionName:
    """What the visitor's direction comes to here. `built_in` lets the shipped offsets count."""
    state = view.current()
    if state.direction != "auto":
        return state.direction
    untouched = (state.alpha, state.k, state.heads) == (None, None, "top")
    if has_offsets(study) or (built_in and untouched):
        return LEARNED
    return MASS_MEAN


def settle(study: Study) -> None:
    """So that the page's link goes on meaning what it shows, whatever is trained later."""
    view.current().direction = direction(study)


def direction_box(shown: DirectionName) -> None:
    def turn(chosen: DirectionName) -> None:
        view.current().direction = shown
        turn_to(chosen)

    titles = {name: each.title for name, each in demo.offered("direction", DIRECTIONS).items()}

    st.selectbox(
        "Direction",
        help=text.explained({each.title: each.about for each in DIRECTIONS.values()}),
        **widgets.one_of("direction", titles, shown, edit=turn),
    )


def turn_to(chosen: DirectionName) -> None:
    view.current().turn_to(chosen)


def paper_button() -> None:
    st.button("Use mass-mean, the paper's method", on_click=turn_to, args=(MASS_MEAN,))


def steering(study: Study, *, may_load_model: bool, stacked: bool = False) -> Steering | None:
    """None while it needs offsets or effects that the study does not have yet.

    α stays put when K or the direction changes, so that answers restart at once.
    """
    state, along = view.current(), direction(study)
    with st.container(border=not stacked):
        if not DIRECTIONS[along].is_ready(study):
            with st.container(width=300):
                direction_box(along)
            learning.explain(study, along)
            with st.container(horizontal=not stacked, vertical_alignment="center"):
                learning.offer(study, along, primary=True)
                paper_button()
            return None
        cells = (
            [st.container() for _ in range(4)]
            if stacked
            else st.columns([5, 4, 3, 3], gap="medium")
        )
        alpha_cell, k_cell, direction_cell, heads_cell = cells
        with direction_cell:
            direction_box(along)
        with heads_cell:
            _heads_box()
        ranking = state.ranking if state.heads == "top" else "accuracy"
        if ranking == "effect" and not cached_effects(study):
            effects.offer(study, "steering")
            return None
        with k_cell:
            heads = _picked(study) if state.heads == "picked" else _top_k(study, along)
            with st.spinner("Fitting, once for this study…"):
                base = select(study, heads, along, selection(), ranking=ranking)
        with alpha_cell:
            chosen = base.at(_alpha(base, may_load_model))
        if is_trained(along):
            paper_button()
    return chosen


def _heads_box() -> None:
    state = view.current()

    def choose(chosen: Any) -> None:
        state.heads, state.ranking = ("top", chosen) if chosen == "effect" else (chosen, "accuracy")

    shown = "effect" if (state.heads, state.ranking) == ("top", "effect") else state.heads
    st.selectbox(
        "Heads",
        help="The top K heads, the K that move the answer most, those that you click on the "
        "heatmap, K heads' worth of single coordinates, or every head.",
        **widgets.one_of("heads", demo.offered("heads", _SELECTIONS), shown, edit=choose),
    )


def selection() -> Selection:
    chosen = view.current().heads
    return chosen if chosen in ("points", "all") else "heads"


def _top_k(study: Study, along: DirectionName) -> int:
    default = default_k(study, along)
    return k_slider(default, default if is_trained(along) else study.accuracy.size, along)


def k_slider(default: int, most: int, along: DirectionName) -> int:
    every = view.current().heads == "all"
    k = most if every else min(view.current().k or default, most)
    first = "those with the largest offsets" if is_trained(along) else "the most accurate"
    first = "those with the largest effect" if view.current().ranking == "effect" else first
    explanation = f"How many heads are pushed, {first} first."
    tied = widgets.bound("k", k)
    return min(most, st.slider("K", 1, max(most, 2), help=explanation, disabled=every, **tied))


def _picked(study: Study) -> tuple[str, ...]:
    """With none picked, the best head stands in."""
    state, names = view.current(), [str(head) for head in study.top_heads(study.accuracy.size)]
    st.multiselect(
        "Picked heads", placeholder=f"None yet, so {names[0]}", **widgets.some_of("picked", names)
    )
    if absent := [name for name in state.picked if name not in names]:
        text.notice(f"This model has no head {', '.join(absent)}.", "warning")
    return tuple(name for name in state.picked if name in names) or (names[0],)


def _alpha(base: Steering, may_load_model: bool) -> float:
    scale = TRAINED_RANGE if is_trained(base.direction) else _scale(base, may_load_model)
    return alpha_slider(scale, base.direction)


def alpha_slider(scale: AlphaRange | None, along: DirectionName) -> float:
    state = view.current()
    if scale and state.alpha is None and state.direction != "auto":
        state.alpha = scale.default
    calibrated, scale = bool(scale), scale or _UNCALIBRATED
    alpha = float(scale.default if state.alpha is None else state.alpha)
    limit = float(max(scale.limit, math.ceil(abs(alpha)) if abs(alpha) > scale.limit else 0))
    st.slider(
        "α",
        -limit,
        limit,
        step=scale.step,
        format="%g",
        help="Positive is toward true and negative toward false. "
        + (_IN_OFFSETS if is_trained(along) else _IN_SIGMA),
        **widgets.bound("alpha", alpha),
    )
    if not calibrated:
        st.caption("α is not calibrated yet." + " The Steer page does that." * (not demo.on()))
    view.write_url()
    return alpha


def _scale(base: Steering, may_load_model: bool) -> AlphaRange | None:
    """Calibrated when α is unset, and otherwise kept so that the slider holds still."""
    key, unset = f"scale {base.require_study().id}", view.current().alpha is None
    if unset or not st.session_state.get(key):
        reference = (
            base if unset and not demo.on() else workbench.steer(base.require_study(), alpha=0)
        )
        st.session_state[key] = strength.known_alpha_range(reference)
        if may_load_model and not demo.on() and not st.session_state[key]:
            with st.spinner("Measuring KL to choose α…"):
                st.session_state[key] = workbench.alpha_range(reference)
    scale: AlphaRange | None = st.session_state[key]
    return scale
