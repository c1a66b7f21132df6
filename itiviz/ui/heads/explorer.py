"""Puts the head explorer on the Heads page, and hands its clicks to `clicks.py`.

The explorer is a JavaScript widget (`figures/explorer/`): a layer × head heatmap beside a scatter
plot of the selected head's activations. `component.js` connects it to Streamlit. That component is
mounted three times, and only the first is visible:

1. `show` sends the heatmap and the selected head's points.
2. `send_nearby_layers` sends other heads' points, so that hovering needs no trip to the server.
3. `preload_plotly` makes the browser download Plotly early.

The activations come from a `Study`: one model on one labelled data set, with a probe (a linear
classifier) for each head. Its `accuracy` is a (layer, head) array. A `Projection` is the rows'
activations reduced to 2-D points. A `Steering` adds a vector, its *shift*, to each of some heads.
The *view*, `view.current()`, holds the visitor's choices.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import plotly
import streamlit as st
from streamlit.components.v1 import declare_component

from itiviz.figures.explorer import content
from itiviz.probing.analysis.inside import TextReading
from itiviz.probing.analysis.projections import Projection
from itiviz.probing.study.study import Head, Study
from itiviz.steering.shifts import Steering
from itiviz.ui.heads import clicks
from itiviz.ui.shared import view

_EXPLORER_KEY = "explorer"
_LAYERS_KEY = "layers"
_PLOTLY_KEY = "plotly"
_SCRIPT = content.SCRIPT + Path(__file__).with_name("component.js").read_text("utf-8")
# The added rule hides the second and third mounts. Streamlit gives each the class `st-key-KEY`.
_STYLE = f"{content.STYLE} .st-key-{_LAYERS_KEY}, .st-key-{_PLOTLY_KEY} {{ display: none; }}"

_cached_layers = lru_cache(maxsize=8)(content.layers)


def apply_clicks(study: Study) -> None:
    """Apply the visitor's latest clicks to the view. Call this before anything reads the view."""
    clicks.apply_new(_received(_EXPLORER_KEY, "clicks"), study)


def preload_plotly() -> None:
    """Call this early, so that the browser downloads Plotly while the server makes the figures."""
    _mount(_PLOTLY_KEY, {"plotly": _plotly_url()})


def show(
    head: Head,
    steering: Steering,
    projection: Projection | None,
    reading: object,
    *,
    is_steered: bool,
) -> None:
    """Draw the explorer, with `head` selected.

    If `reading` is a `TextReading`, the model has read a text of the visitor's, which a star marks.
    Unless `is_steered`, the steering is only a placeholder, and its heads get no dots.
    """
    state = view.current().heads
    study = steering.require_study()
    # The plot has an arrow for the selected head's shift, whether or not that head is steered.
    every_head = study.top_heads(study.accuracy.size)
    # Point-wise steering pushes single coordinates, so it has no whole heads to mark.
    has_dots = is_steered and not steering.is_pointwise
    look = content.ExplorerState(
        head=head,
        show=state.measure,  # What the heatmap's colours stand for.
        sort=state.order == "accuracy",
        marked=steering.heads if has_dots else (),
        colour_by=state.colour,
        shift=steering.shift(every_head),
        star=reading.position if isinstance(reading, TextReading) else None,
        about_dots=_about_dots(has_dots=has_dots),
        about_arrow=_about_arrow(steering),
    )
    data = content.content(study, projection, look)
    data["plotly"] = _plotly_url()
    data["clicksApplied"] = clicks.current_log().applied
    # The callback has nothing to do: the rerun that follows it calls `apply_clicks`.
    _mount(_EXPLORER_KEY, data, on_clicks_change=lambda: None)


@st.fragment
def send_nearby_layers(study: Study, head: Head) -> None:
    """Send the points of the layers around the one that the browser asks for.

    Call this late, as nothing else has to wait for it. Being a fragment, it reruns on its own.
    """
    requested = _received(_LAYERS_KEY, "layer")
    is_valid = clicks.is_among(requested, range(len(study.accuracy)))
    layers = content.layers_around(study, requested if is_valid else head.layer)
    data = {"study": study.id, "layers": _cached_layers(study, layers)}
    # The callback has nothing to do: the rerun that follows it reads the requested layer above.
    _mount(_LAYERS_KEY, data, on_layer_change=lambda: None)


def _mount(key: str, data: object, **callbacks: Any) -> None:
    """Send `data` as JSON text. Streamlit would import pandas to look for tables in a dict."""
    component = st.components.v2.component("explorer", js=_SCRIPT, css=_STYLE, isolate_styles=False)
    component(key=key, data={"json": json.dumps(data)}, **callbacks)


def _plotly_url() -> str:
    """Have Streamlit serve Plotly's own script, by declaring its folder as a component."""
    served = declare_component("plotly", path=Path(plotly.__file__).with_name("package_data"))
    return f"component/{served.name}/plotly.min.js"


def _received(key: str, name: str) -> Any:
    """Return the value that the browser has sent under `name`, or None."""
    return st.session_state.get(key, {}).get(name)


def _about_dots(*, has_dots: bool) -> str:
    if view.current().steering.heads == "picked":
        return "Dots mark the heads that are steered. Click a cell to pick it or drop it."
    if not has_dots:
        return ""
    return "Dots mark the heads that this study's steering pushes."


def _about_arrow(steering: Steering) -> str:
    if not steering.alpha:
        return ""
    return "The green arrow is how steering shifts the output of a head with a dot."
