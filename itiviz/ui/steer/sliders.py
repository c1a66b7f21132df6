"""The Steer page's sliders: the strength α, the number of heads K, and the confidence.

The sliders for α and K stop only where the scan has an answer, so that a move needs no decoding.
Any other value can be typed or come with a link, and then becomes a stop too. The scan goes across
whichever of the two was moved last.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from itiviz.core import limits
from itiviz.figures.scan.content import signed
from itiviz.steering.declining import probe_for
from itiviz.steering.directions.table import is_trained
from itiviz.steering.scan import stops
from itiviz.ui.shared import controls, text, view
from itiviz.ui.shared.widgets import Binding
from itiviz.ui.steer.source import Source

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Stops:
    """The sizes of α, from 0 up, and the values of K. If K cannot change, it has none."""

    strengths: tuple[float, ...]
    head_counts: tuple[int, ...]


def stops_of(source: Source) -> Stops:
    steering = source.steering
    strengths = _with_own_value("alpha", stops.strengths(source.alpha_range), abs(steering.alpha))
    if source.k_range is None or source.k_range.largest == 1:
        return Stops(strengths, head_counts=())
    regular = stops.head_counts(source.k_range.default, source.k_range.largest)
    return Stops(strengths, _with_own_value("k", regular, steering.k))


def _with_own_value(name: str, regular: tuple[Number, ...], value: Number) -> tuple[Number, ...]:
    """Add the visitor's latest value from between the regular stops.

    It stays after the slider has left it, or each such move would start the scan again.
    """
    key = f"own stop of {name}"
    if value not in regular:
        st.session_state[key] = (regular, value)
    added_to, own_value = st.session_state.get(key, (None, None))
    if added_to != regular:
        return regular
    values = list(regular)
    values.append(own_value)
    return tuple(sorted(values))


def show(source: Source, slider_stops: Stops) -> None:
    """Draw the three sliders, each with a line that says what it means."""
    steering = source.steering
    alpha_cell, k_cell, confidence_cell = st.columns(3, gap="medium")
    with alpha_cell:
        alphas = stops.with_both_signs(slider_stops.strengths)
        labels = {alpha: signed(alpha) for alpha in alphas}
        _stepped_slider(controls.ALPHA_LABEL, _alpha_binding("alpha", source), labels)
        if is_trained(steering.direction):
            note("How hard to push. 1 is the strength that was trained.")
        else:
            note("How hard to push. At 0 the model is left alone.")
    with k_cell:
        if slider_stops.head_counts:
            counts = {k: str(k) for k in slider_stops.head_counts}
            _stepped_slider(controls.K_LABEL, _k_binding("k", source), counts)
        else:
            st.html(f'<p class="fixed-label">{controls.K_LABEL}</p><p>{steering.k} (fixed)</p>')
        layers, heads_in_a_layer, _ = steering.shape
        note(f"Heads are small parts of the model. It has {layers * heads_in_a_layer:,}.")
    with confidence_cell:
        controls.decline_slider(steering)
        if probe_for(steering):
            note(f"It applies only to the push toward {steering.poles.wanted}.")
        elif not steering.poles.are_named:
            note("This model cannot yet estimate whether it is right.")


def exact_boxes(source: Source) -> None:
    """Draw boxes for typing an α or a K that lies between the sliders' stops."""
    left, right = st.columns(2)
    limit = float(limits.ALPHA)
    alpha = _alpha_binding("exact alpha", source).for_input()
    left.number_input("Exact α", -limit, limit, step=source.alpha_range.step, format="%g", **alpha)
    if source.k_range:
        k = _k_binding("exact k", source).for_input()
        right.number_input("Exact K", 1, source.k_range.largest, **k)


def note(sentence: str) -> None:
    st.html(f'<div class="note">{text.escape(sentence)}</div>')


def _stepped_slider(label: str, binding: Binding, labels: Mapping[Any, str]) -> None:
    arguments = binding.for_select(labels)
    del arguments["index"]  # This widget takes a `value` instead.
    st.select_slider(label, value=binding.value, **arguments)


def _alpha_binding(name: str, source: Source) -> Binding:
    def on_edit(alpha: float) -> None:
        source.set_alpha(alpha)
        view.current().steer_page.scan = "alpha"

    return Binding(name, source.steering.alpha + 0.0, on_edit)  # Adding 0.0 turns -0.0 into 0.0.


def _k_binding(name: str, source: Source) -> Binding:
    def on_edit(k: int) -> None:
        view.current().steering.k = k
        view.current().steer_page.scan = "k"

    return Binding(name, source.steering.k, on_edit)
