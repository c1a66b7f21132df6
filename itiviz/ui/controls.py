"""The steering controls that the Heads and Steer pages share."""

import math

import streamlit as st

from itiviz.backend import workbench
from itiviz.probing.study import Study
from itiviz.steering import strength
from itiviz.steering.shifts import Steering, default_k
from itiviz.steering.strength import AlphaRange
from itiviz.ui import view

_DIRECTIONS = {"mass-mean": "Mass-mean", "probe": "Probe weight", "random": "Random"}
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
            _DIRECTIONS,
            format_func=_DIRECTIONS.__getitem__,
            help="Mass-mean points from the false answers' mean to the true answers'. Probe weight "
            "is θ. Random is a control on the same heads.",
            **view.bound("direction"),
        )
        with heads_cell:
            explanation = "The most accurate heads, or those that you click on the heatmap."
            view.choice("Heads", "heads", {"top": "Top K", "picked": "Picked"}, explanation)
        with k_cell:
            heads = _top_k(study) if state.heads == "top" else _picked(study)
        base = workbench.steer(study, alpha=0, heads=heads, direction=state.direction)
        with alpha_cell:
            return base.at(_alpha(base, may_load_model))


def _top_k(study: Study) -> int:
    most = study.accuracy.size
    k = min(view.current().k or default_k(study), most)
    explanation = "How many heads are pushed, the most accurate on validation first."
    return min(
        most, st.slider("K", 1, max(most, 2), help=explanation, **view.bound("k", k, variant=most))
    )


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
        st.caption("α is not calibrated yet. The Steer page does that.")
    view.write_url()
    return alpha


def _scale(base: Steering, may_load_model: bool) -> AlphaRange | None:
    """Calibrated when α is unset, and otherwise kept so that the slider holds still."""
    key, unset = f"scale {base.study.id}", view.current().alpha is None
    if unset or not st.session_state.get(key):
        reference = base if unset else workbench.steer(base.study, alpha=0)
        st.session_state[key] = strength.known_alpha_range(reference)
        if may_load_model and not st.session_state[key]:
            with st.spinner("Measuring KL to choose α…"):
                st.session_state[key] = workbench.alpha_range(reference)
    scale: AlphaRange | None = st.session_state[key]
    return scale
