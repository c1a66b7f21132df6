"""Finds the steering that the Evaluate page is about, names it, and offers its controls.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. It
is the same one as on the Steer page: that of an open steering file, or else the built-in one, or
else that of the open *study*, which is a model read on a set of true and false answers.
"""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.core import limits
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import controls, open_study, text, view
from itiviz.ui.shared.widgets import Binding
from itiviz.ui.steer import built_in, steering_file


def choose_steering(row: DeltaGenerator) -> Steering | None:
    """Draw the steering's name and its folded controls in `row`, and return the steering.

    Return None if there is none, or if it has to be trained or measured first. The page then shows
    the button for that step.
    """
    name_place = row.container(width="content")
    row.space("stretch")
    popover = row.popover("Change the steering")
    # The container is always there, so that what follows it keeps its place and state.
    with st.container():
        with name_place.spinner("Preparing the steering…"):
            from_file = steering_file.upload_box(popover.container())
            study = open_study.current()  # The file may have opened its own study.
            with popover:
                steering = _file_controls(from_file) if from_file else _controls(study)
        if steering:
            name_place.html(_name(steering), width="content")
        elif study:
            name_place.html(text.strong("The steering is not ready yet"), width="content")
            controls.steering_controls(study, may_load_model=True, stacked=True)
        else:
            built_in.explain_absence()
    return steering


def _file_controls(from_file: Steering) -> Steering:
    """Draw the open file's Close button, its α and its threshold for declining."""
    file = steering_file.source(from_file, st.container())
    limit = float(limits.ALPHA)
    alpha = Binding("file_alpha", float(file.steering.alpha), file.set_alpha).for_input()
    step = file.alpha_range.step
    st.number_input(controls.ALPHA_LABEL, -limit, limit, step=step, format="%g", **alpha)
    controls.decline_slider(from_file)
    return file.steering


def _controls(study: Study | None) -> Steering | None:
    if built_in.applies(study):
        return built_in.steering_controls(study, stacked=True)
    if study is None:
        return None
    controls.pin_direction(study)
    if _needs_a_step(study):
        return None
    return controls.steering_controls(study, may_load_model=True, stacked=True)


def _needs_a_step(study: Study) -> bool:
    """Return whether the chosen direction has to be trained, or the heads' effects measured."""
    if not DIRECTIONS[controls.resolve_direction(study)].is_ready(study):
        return True
    return controls.ranking() == "effect" and not cached_effects(study)


def _name(steering: Steering) -> str:
    """Return HTML that names the steering, its model and its present α."""
    if _is_built_in(steering):
        name = "The built-in steering"
    elif steering.study:
        name = f"The open study's steering: {controls.direction_title(steering.direction)}"
    else:
        name = f"The steering in {Path(view.current().steer_page.file).name}"
    alpha = f"{steering.alpha:g}".replace("-", "−")
    details = f"{steering.model.short_name} · now at strength α = {alpha}"
    if steering.alpha < 0:
        details += f", which pushes toward {steering.poles.unwanted} answers"
    elif steering.poles.are_named:
        details += f" · a positive α is toward {steering.poles.wanted}"
    return f"{text.strong(name)}<br>{text.small(details)}"


def _is_built_in(steering: Steering) -> bool:
    return steering.study is None and not view.current().steer_page.file


def adopt_alpha(alpha: float) -> None:
    """Set α on every page."""
    state = view.current()
    if state.steer_page.file:
        state.steer_page.file_alpha = alpha
    else:
        state.steering.alpha = alpha
