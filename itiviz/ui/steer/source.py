"""`Source`: the steering that the Steer page uses, and what its sliders may do to it.

A steering pushes K attention heads with a strength α. It comes from an uploaded file
(`steering_file.py`), ships with itiviz (`built_in.py`), or is made here from the open *study*, a
model read on a set of true and false answers. `view.current()` holds the visitor's choices.
"""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN, is_trained
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.measures.strength import DEFAULT_KL, AlphaRange
from itiviz.steering.selection import HeadChoice, default_k, select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import controls, effects, permissions, url, view


@dataclass(frozen=True)
class KRange:
    """The default and the largest K, and a function that makes the steering with K heads."""

    default: int
    largest: int
    steering_with: Callable[[int], Steering]


def _set_shared_alpha(alpha: float) -> None:
    view.current().steering.alpha = alpha


@dataclass(frozen=True)
class Source:
    """A steering at the visitor's α and K.

    Attributes:
        name: What it is, as in "pushed by the built-in steering".
        k_range: None if K cannot change.
        set_alpha: Records a new α among the visitor's choices.
    """

    steering: Steering
    name: str
    alpha_range: AlphaRange
    k_range: KRange | None
    set_alpha: Callable[[float], None] = _set_shared_alpha


def from_study(study: Study, settings: DeltaGenerator) -> Source | None:
    """Draw the study's controls in `settings`, and return the steering that they describe.

    If the study has yet to learn or measure something for that, offer to, and return None.
    """
    controls.pin_direction(study)
    direction = controls.resolve_direction(study)
    state = view.current().steering
    with settings:
        left, right = st.columns(2)
        with left:
            controls.direction_box(direction)
        with right:
            controls.head_selection_box()
    if not DIRECTIONS[direction].is_ready(study):
        controls.offer_training(study, direction, stacked=False)
        return None
    if controls.ranking() == "effect" and not cached_effects(study):
        effects.offer_measurement(study, key="steering")
        return None

    def steering_with(heads: HeadChoice) -> Steering:
        return select(study, heads, direction, controls.selection(), ranking=controls.ranking())

    k_range = None
    heads: HeadChoice = None
    if state.heads == "picked":
        with settings:
            heads = controls.picked_heads_box(study)
    elif state.heads != "all":
        largest = controls.largest_k(study, direction)
        k_range = KRange(default_k(study, direction), largest, steering_with)
        heads = min(state.k or k_range.default, largest)
    with st.spinner("Finding the direction, once for this study…"):
        steering = steering_with(heads)
    alpha_range = controls.alpha_range_of(steering, may_load_model=True)
    steering = steering.at(controls.current_alpha(alpha_range))
    url.write()  # Put α in the address bar.
    with settings:
        _direction_extras(direction)
    name = f"this study's direction “{controls.direction_title(direction)}”"
    return Source(steering, name, alpha_range or controls.UNCALIBRATED_RANGE, k_range)


def _direction_extras(direction: str) -> None:
    def unset_alpha() -> None:
        view.current().steering.alpha = None  # It is then measured again.

    if direction == MASS_MEAN:
        st.caption("At its default strength, the average difference seldom changes an answer.")
    if is_trained(direction):
        controls.mass_mean_button()
    elif permissions.current().can_run_jobs:
        st.button(
            "Find a safe strength",
            on_click=unset_alpha,
            help="Sets α so that these heads do little damage to ordinary text (a KL of about "
            f"{DEFAULT_KL:g}).",
        )
