"""The explorer on the Heads page, and what its clicks do."""

import json
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import plotly
import streamlit as st
from streamlit.components.v1 import declare_component

from itiviz.figures.explorer import content
from itiviz.probing.analysis.inside import TextReading
from itiviz.probing.analysis.projections import Projection
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.maps import Measure
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import view

_SCRIPT = content.SCRIPT + Path(__file__).with_name("component.js").read_text("utf-8")
_EXPLORER, _LAYERS, _PLOTLY = "explorer", "layers", "plotly"
_STYLE = f"{content.STYLE} .st-key-{_LAYERS}, .st-key-{_PLOTLY} {{ display: none; }}"


def _mount(key: str, data: object, **callbacks: Any) -> None:
    """As text, since Streamlit would import pandas to look for tables in anything else."""
    component = st.components.v2.component("explorer", js=_SCRIPT, css=_STYLE, isolate_styles=False)
    component(key=key, data={"json": json.dumps(data)}, **callbacks)


def _plotly_address() -> str:
    """Streamlit serves a declared component's folder, here the one with Plotly's own script."""
    served = declare_component("plotly", path=Path(plotly.__file__).with_name("package_data"))
    return f"component/{served.name}/plotly.min.js"


def fetch_plotly() -> None:
    """Comes first, so that the browser downloads that script while the server makes the figures."""
    _mount(_PLOTLY, {"plotly": _plotly_address()})


def explorer(head: Head, steering: Steering, projected: Projection | None, reading: object) -> None:
    state, study = view.current(), steering.require_study()
    every_head = study.top_heads(study.accuracy.size)
    look = content.Look(
        head,
        state.show,
        sort=state.order == "accuracy",
        marked=() if steering.is_pointwise else steering.heads,
        colour_by=state.colour,
        shift=steering.shift(every_head),
        star=reading.position if isinstance(reading, TextReading) else None,
    )
    _mount(
        _EXPLORER,
        {**content.content(study, projected, look), "plotly": _plotly_address()},
        on_head_change=partial(_head_clicked, study),
        on_row_change=partial(_row_clicked, projected),
        on_show_change=_switched,
    )


@st.fragment
def layers(study: Study, head: Head) -> None:
    """Sends the points of other heads. It comes last, as nothing else has to wait for it."""
    asked = _told(_LAYERS, "layer", range(len(study.accuracy)))
    wanted = content.layers_around(study, head.layer if asked is None else asked)
    data = {"study": study.id, "layers": _layers(study, wanted)}
    _mount(_LAYERS, data, on_layer_change=lambda: None)


_layers = lru_cache(maxsize=8)(content.layers)


def _told(key: str, what: str, allowed: Any) -> Any:
    """None unless the browser has sent one of the `allowed` values."""
    value = st.session_state.get(key, {}).get(what)
    return value if type(value) in (int, str) and value in allowed else None


def _head_clicked(study: Study) -> None:
    state = view.current()
    if (index := _told(_EXPLORER, "head", range(study.accuracy.size))) is not None:
        state.head = name = str(Head(*map(int, np.unravel_index(index, study.accuracy.shape))))
        if state.heads == "picked":
            others = tuple(picked for picked in state.picked if picked != name)
            state.picked = others if name in state.picked else (*others, name)


def _row_clicked(projected: Projection | None) -> None:
    state, rows = view.current(), projected.rows if projected else ()
    if (index := _told(_EXPLORER, "row", range(len(rows)))) is not None:
        state.own_question, state.own_text = rows[index].question, rows[index].answer


def _switched() -> None:
    view.current().show = _told(_EXPLORER, "show", get_args(Measure)) or "accuracy"
