"""The steering controls that the Heads, Steer and Evaluate pages share.

Steering adds α times a direction to the output of some attention heads. The controls choose α, the
number of heads K, the confidence below which an answer is withheld, the direction, and how the
heads are selected. The directions come from a `Study`, one model with a probe (a linear classifier)
for each head. Heads are ranked by their probe's accuracy, or by their *effect*: how far steering
that head alone moves the answer.

A *trained* direction has vectors, called *offsets*, that were learned by gradient descent, and α =
±1 is their trained strength. Any other is computed, like *mass-mean*: the true answers' mean
activation minus the false answers'. Its α counts standard deviations, and α's default and range are
calibrated by measuring the KL divergence from the unsteered model.

The controls edit the `steering` record of the *view*, which holds the visitor's choices and is
mirrored in the page's link. `bind` ties a widget to a field. With `shown=`, the widget displays
that value in place of the field's, and with `on_edit=`, that function receives the edits.
"""

import math
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.probing.study.study import Study
from itiviz.steering.declining import probe_for
from itiviz.steering.directions.table import (
    DIRECTIONS,
    LEARNED,
    MASS_MEAN,
    RANDOM,
    SERVED,
    DirectionName,
    is_trained,
)
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.learning.offsets import has_offsets
from itiviz.steering.measures import strength
from itiviz.steering.measures.strength import TRAINED_RANGE, AlphaRange
from itiviz.steering.selection import default_k, select
from itiviz.steering.setting import Ranking, Selection
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import effects, learning, open_study, permissions, text, url, view
from itiviz.ui.shared.widgets import bind

ALPHA_LABEL = "Strength α"
K_LABEL = "Heads pushed, K"
UNCALIBRATED_RANGE = AlphaRange(default=1.0, limit=10.0)

# Each direction's name and meaning, in everyday words. The open study's poles fill the gaps.
_DIRECTIONS = {
    LEARNED: ("Learned", "A push that was trained to change the answer."),
    SERVED: (
        "Learned, for serving",
        "The same, trained to push while the question is read too, as an exported model does.",
    ),
    MASS_MEAN: (
        "Average difference (mass-mean)",
        "The paper's method: from a head's average on {poles.unwanted} answers to its average on "
        "{poles.wanted} ones.",
    ),
    "probe": (
        "Best dividing direction (θ)",
        "The direction in which a head best tells {poles.wanted} answers from {poles.unwanted} "
        "ones.",
    ),
    "ccs": (
        "Found without labels (CCS)",
        "Found from pairs of {poles.a_wanted} and {poles.an_unwanted} answer, without knowing "
        "which is which.",
    ),
    RANDOM: ("Random", "A meaningless push on the same heads, for comparison."),
}
_HEAD_SELECTIONS = {
    "top": "The best K",
    "effect": "The K with most effect",
    "picked": "Picked",
    "points": "Parts of heads (point-wise)",
    "all": "All",
}
_TRAINED_ALPHA_HELP = "1 and −1 are the strengths that were trained."
_CALIBRATED_ALPHA_HELP = (
    "At 1, each head is moved by as much as it usually varies (one standard deviation). The "
    "default does little damage to ordinary text, and the ends wreck it."
)


def steering_controls(
    study: Study, *, may_load_model: bool, stacked: bool = False
) -> Steering | None:
    """Draw the controls, side by side or `stacked`, and return the steering that they describe.

    Return None while that needs offsets or head effects that the study does not have yet. α stays
    put when K or the direction changes, so that answers restart at once. `may_load_model` allows
    waiting for α to be calibrated.
    """
    direction = resolve_direction(study)
    with st.container(border=not stacked):
        if not DIRECTIONS[direction].is_ready(study):
            direction_box(direction)
            offer_training(study, direction, stacked=stacked)
            return None
        alpha_cell, k_cell, decline_cell, direction_cell, heads_cell = cells(
            [4, 4, 4, 3, 3], stacked=stacked
        )
        with direction_cell:
            direction_box(direction)
        with heads_cell:
            head_selection_box()
        if ranking() == "effect" and not cached_effects(study):
            effects.offer_measurement(study, key="steering")
            return None
        with k_cell:
            heads = _heads_or_k(study, direction)
            with st.spinner("Finding the direction, once for this study…"):
                steering = select(study, heads, direction, selection(), ranking=ranking())
        with alpha_cell:
            alpha = alpha_slider(alpha_range_of(steering, may_load_model), direction)
        if may_load_model:  # The page writes answers.
            with decline_cell:
                decline_slider(steering)
    return steering.at(alpha)


def cells(widths: list[int], *, stacked: bool) -> list[DeltaGenerator]:
    """Return a place for each control: columns of these relative widths, or else one on another."""
    if stacked:
        return [st.container() for _ in widths]
    return list(st.columns(widths, gap="medium"))


def decline_below(steering: Steering) -> float | None:
    """Return the visitor's threshold. None is the default, or means that there is no confidence."""
    return view.current().steering.decline_below if probe_for(steering) else None


def decline_slider(steering: Steering) -> None:
    """Draw the slider for the confidence below which the answer toward true is withheld."""
    state = view.current().steering
    probe = probe_for(steering)
    if steering.poles.are_named and probe is None:  # Its answers are not right or wrong.
        return
    shown = 0.0
    if probe:
        shown = probe.default_threshold if state.decline_below is None else state.decline_below

    def set_from_percent(percent: int) -> None:
        state.decline_below = percent / 100

    st.slider(
        "Say “I don't know” below a confidence of",
        0,
        100,
        format="%d%%",
        disabled=probe is None,
        help="The finished answer toward true is read for how likely it is to be right. Below "
        "this, it becomes “I don't know”. The other answers are always shown. At 0 nothing is "
        "withheld.",
        **bind(
            state, "decline_below", shown=round(100 * shown), on_edit=set_from_percent
        ).for_input(),
    )


def offer_training(study: Study, direction: DirectionName, *, stacked: bool) -> None:
    """Say that the study has not learned this direction, and offer the ways on."""
    learning.explain_missing_offsets(study, direction)
    with st.container(horizontal=not stacked, vertical_alignment="center"):
        learning.offer_training(study, direction, primary=True)
        mass_mean_button()


def resolve_direction(study: Study, *, has_built_in: bool = False) -> DirectionName:
    """Return the visitor's direction, with "auto" replaced by what it means for this study.

    `has_built_in` says that the offsets that ship with itiviz may stand in for the study's own.
    """
    state = view.current().steering
    if state.direction != "auto":
        return state.direction
    is_untouched = state.alpha is None and state.k is None and state.heads == "top"
    if has_offsets(study) or (has_built_in and is_untouched):
        return LEARNED
    return MASS_MEAN


def pin_direction(study: Study) -> None:
    """Replace "auto" in the view, so that the link keeps its meaning whatever is trained later."""
    view.current().steering.direction = resolve_direction(study)


def direction_title(direction: DirectionName) -> str:
    title, _meaning = _DIRECTIONS[direction]
    return title


def direction_box(shown: DirectionName) -> None:
    state = view.current()

    def choose(direction: DirectionName) -> None:
        state.steering.direction = shown  # The view may hold "auto", which stood for this.
        state.switch_direction(direction)

    titles = {name: direction_title(name) for name in DIRECTIONS}
    binding = bind(state.steering, "direction", shown=shown, on_edit=choose)
    st.selectbox(
        "Direction",
        help=text.options_help(dict(_DIRECTIONS.values())).format(poles=open_study.poles()),
        **binding.for_select(titles),
    )


def mass_mean_button() -> None:
    label = "Use the average difference, the paper's method"
    st.button(label, on_click=lambda: view.current().switch_direction(MASS_MEAN))


def head_selection_box() -> None:
    """Draw one box for two fields. The heads with most effect are the top, ranked otherwise."""
    state = view.current().steering

    def choose(option: Any) -> None:
        state.heads = "top" if option == "effect" else option
        state.ranking = "effect" if option == "effect" else "accuracy"

    is_by_effect = state.heads == "top" and state.ranking == "effect"
    binding = bind(state, "heads", shown="effect" if is_by_effect else state.heads, on_edit=choose)
    poles = open_study.poles()
    st.selectbox(
        "Which heads",
        help=f"The K that best tell {poles.wanted} from {poles.unwanted}, the K that move the "
        "answer most, those that you click on the heatmap, as many single numbers as K heads hold, "
        "or every head.",
        **binding.for_select(_HEAD_SELECTIONS),
    )


def selection() -> Selection:
    """Return whether whole heads, single coordinates ("points") or all heads are steered."""
    heads = view.current().steering.heads
    return heads if heads in ("points", "all") else "heads"


def ranking() -> Ranking:
    """Return how the heads are ordered. Only the top K can be ranked by their effect."""
    state = view.current().steering
    return state.ranking if state.heads == "top" else "accuracy"


def largest_k(study: Study, direction: DirectionName) -> int:
    """Return the number of heads, or for a trained direction the number that it was trained on."""
    if is_trained(direction):
        return default_k(study, direction)
    return int(study.accuracy.size)  # `accuracy` is a (layer, head) array.


def _heads_or_k(study: Study, direction: DirectionName) -> tuple[str, ...] | int:
    """Draw the list of picked heads or the K slider, whichever applies, and return its value."""
    if view.current().steering.heads == "picked":
        return picked_heads_box(study)
    return k_slider(default_k(study, direction), largest_k(study, direction), direction)


def k_slider(default: int, max_k: int, direction: DirectionName) -> int:
    """Draw the slider and return K. While all heads are selected, it is fixed at `max_k`."""
    state = view.current().steering
    uses_all = state.heads == "all"
    shown = max_k if uses_all else min(state.k or default, max_k)
    if state.ranking == "effect":
        order = "those with the largest effect"
    elif is_trained(direction):
        order = "those with the largest learned push"
    else:
        order = "the most accurate"
    k: int = st.slider(
        K_LABEL,
        1,
        max(max_k, 2),  # A slider's ends must differ.
        help=f"How many of the model's attention heads are pushed, {order} first.",
        disabled=uses_all,
        **bind(state, "k", shown=shown).for_input(),
    )
    return min(k, max_k)


def picked_heads_box(study: Study) -> tuple[str, ...]:
    """Return the names of the picked heads. With none picked, return the best head's."""
    state = view.current().steering
    names = [str(head) for head in study.top_heads(study.accuracy.size)]
    best = names[0]
    arguments = bind(state, "picked").for_multiselect(names)
    st.multiselect("Picked heads", placeholder=f"None yet, so {best}", **arguments)
    if unknown := [name for name in state.picked if name not in names]:
        text.notice(f"This model has no head {', '.join(unknown)}.", "warning")
    picked = tuple(name for name in state.picked if name in names)
    return picked or (best,)


def current_alpha(calibrated: AlphaRange | None) -> float:
    """Return the visitor's α, or else the default."""
    state = view.current().steering
    if calibrated and state.alpha is None and state.direction != "auto":
        state.alpha = calibrated.default  # The link now names it.
    if state.alpha is None:
        return float((calibrated or UNCALIBRATED_RANGE).default)
    return float(state.alpha)


def alpha_slider(calibrated: AlphaRange | None, direction: DirectionName) -> float:
    """Draw the slider and return α. The slider grows to fit an α from beyond its range."""
    state = view.current().steering
    alpha = current_alpha(calibrated)
    alpha_range = calibrated or UNCALIBRATED_RANGE
    limit = math.ceil(abs(alpha)) if abs(alpha) > alpha_range.limit else alpha_range.limit
    about_units = _TRAINED_ALPHA_HELP if is_trained(direction) else _CALIBRATED_ALPHA_HELP
    poles = open_study.poles()
    st.slider(
        ALPHA_LABEL,
        -float(limit),
        float(limit),
        step=alpha_range.step,
        format="%g",
        help=f"Positive is toward {poles.wanted} and negative toward {poles.unwanted}. "
        + about_units,
        **bind(state, "alpha", shown=alpha).for_input(),
    )
    if not calibrated:
        if permissions.current().can_run_jobs:
            st.caption("A safe strength has not been measured yet. The Steer page does that.")
        else:
            st.caption("A safe strength has not been measured.")
    url.write()  # Put α in the address bar.
    return alpha


def alpha_range_of(steering: Steering, may_load_model: bool) -> AlphaRange | None:
    """Return α's default and limit, or None if they have not been measured and cannot be now.

    While α is unset, they are calibrated for this very steering. Once it is set, the tab's last
    range is reused, so that the slider holds still. If the tab has none, the range of the study's
    default steering is used.
    """
    if is_trained(steering.direction):
        return TRAINED_RANGE
    study = steering.require_study()
    key = f"alpha range {study.id}"
    is_unset = view.current().steering.alpha is None
    alpha_range: AlphaRange | None = st.session_state.get(key)
    if alpha_range and not is_unset:
        return alpha_range

    can_measure = permissions.current().can_run_jobs
    reference = steering if is_unset and can_measure else workbench.steer(study, alpha=0)
    alpha_range = strength.known_alpha_range(reference)  # A saved measurement, or None.
    st.session_state[key] = alpha_range
    if not alpha_range and may_load_model and can_measure:
        with st.spinner("Finding a strength that does little damage…"):
            alpha_range = workbench.alpha_range(reference)
            # Store it before the spinner closes: Streamlit can cancel the run at any drawing call.
            st.session_state[key] = alpha_range
    return alpha_range
