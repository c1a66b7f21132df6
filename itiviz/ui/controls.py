"""The steering controls that the Heads, Steer and Evaluate pages share."""

import math

import streamlit as st

from itiviz.backend import workbench
from itiviz.probing.study import Study
from itiviz.steering import strength
from itiviz.steering.evaluation.comparisons import DIRECTION_NAMES
from itiviz.steering.shifts import Selection, Steering, default_k, select
from itiviz.steering.strength import AlphaRange
from itiviz.ui import demo, view

_DIRECTIONS = dict(reversed(DIRECTION_NAMES.items()))
_SELECTIONS = {"top": "Top K", "picked": "Picked", "points": "Point-wise", "all": "All"}
_UNCALIBRATED = AlphaRange(1.0, 10.0)


def steering(study: Study, *, may_load_model: bool, stacked: bool = False) -> Steering:
    """α stays put when K or the direction changes, so that answers restart at once."""
    state = view.current()
    with st.container(border=not stacked):
        cells = (
            [st.container() for _ in range(4)]
            if stacked
            else st.columns([5, 4, 3, 3], gap="medium")
        )
        alpha_cell, k_cell, direction_cell, heads_cell = cells
        direction_cell.selectbox(
            "Direction",
            demo.offered("direction", _DIRECTIONS),
            format_func=_DIRECTIONS.__getitem__,
            help="Mass-mean points from the false answers' mean to the true answers'. Probe weight "
            "is θ. CCS is found without labels. Random is a control on the same heads.",
            **view.bound("direction"),
        )
        heads_cell.selectbox(
            "Heads",
            demo.offered("heads", _SELECTIONS),
            format_func=_SELECTIONS.__getitem__,
            help="The K most accurate heads, those that you click on the heatmap, K heads' worth "
            "of single coordinates, or every head.",
            **view.bound("heads"),
        )
        with k_cell:
            heads = _picked(study) if state.heads == "picked" else _top_k(study)
            with st.spinner("Fitting, once for this study…"):
                base = select(study, heads, state.direction, selection())
        with alpha_cell:
            return base.at(_alpha(base, may_load_model))


def selection() -> Selection:
    chosen = view.current().heads
    return chosen if chosen in ("points", "all") else "heads"


def _top_k(study: Study) -> int:
    most = study.accuracy.size
    every = view.current().heads == "all"
    k = most if every else min(view.current().k or default_k(study), most)
    explanation = "How many heads are pushed, the most accurate on validation first."
    tied = view.bound("k", k, variant=most)
    return min(most, st.slider("K", 1, max(most, 2), help=explanation, disabled=every, **tied))


def _picked(study: Study) -> tuple[str, ...]:
    """With none picked, the best head stands in."""
    state, names = view.current(), [str(head) for head in study.top_heads(study.accuracy.size)]
    state.picked = tuple(name for name in state.picked if name in names)
    st.multiselect(
        "Picked heads",
        names,
        placeholder=f"None yet, so {names[0]}",
        **view.bound("picked", variant=study.id),
    )
    return state.picked or (names[0],)


def _alpha(base: Steering, may_load_model: bool) -> float:
    state = view.current()
    scale = _scale(base, may_load_model)
    if scale and state.alpha is None:
        state.alpha = scale.default
    calibrated, scale = bool(scale), scale or _UNCALIBRATED
    alpha = scale.default if state.alpha is None else state.alpha
    limit = float(max(scale.limit, math.ceil(abs(alpha)) if abs(alpha) > scale.limit else 0))
    st.slider(
        "α",
        -limit,
        limit,
        step=scale.step,
        format="%g",
        help="The push on each head, in standard deviations (σ) of its activations. Positive is "
        "toward true and negative toward false. The default and the range come from measured KL.",
        **view.bound("alpha", alpha, variant=limit),
    )
    if not calibrated:
        st.caption("α is not calibrated yet." + " The Steer page does that." * (not demo.on()))
    view.write_url()
    return alpha


def _scale(base: Steering, may_load_model: bool) -> AlphaRange | None:
    """Calibrated when α is unset, and otherwise kept so that the slider holds still."""
    key, unset = f"scale {base.study.id}", view.current().alpha is None
    if unset or not st.session_state.get(key):
        reference = base if unset and not demo.on() else workbench.steer(base.study, alpha=0)
        st.session_state[key] = strength.known_alpha_range(reference)
        if may_load_model and not demo.on() and not st.session_state[key]:
            with st.spinner("Measuring KL to choose α…"):
                st.session_state[key] = workbench.alpha_range(reference)
    scale: AlphaRange | None = st.session_state[key]
    return scale
