"""Opens an exported steering file on the Steer page.

The file holds the vectors that are added to a model's attention heads, and names the study (a model
probed on a data set) that they came from. If that study is saved here, it is opened with the file's
setting, and the file is closed again. Otherwise the file steers on its own, with sliders for α
and for declining.

A `Steering` is those vectors with their strength, α. Its `setting` says how they were chosen.
`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

import os
from functools import lru_cache
from pathlib import Path

import streamlit as st

from itiviz.backend import exporting
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef
from itiviz.steering.export import files
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import controls, open_study, text, view
from itiviz.ui.shared.files import uploader
from itiviz.ui.shared.widgets import bind

_LAST_PATH = "steering file"  # The `session_state` key of the file that the last rerun had open.


def upload_box() -> Steering | None:
    """Draw the sidebar's upload box. Return the open file's steering if it steers on its own."""
    state = view.current().steer_page
    with st.sidebar:
        uploader("Open a steering file", bind(state, "file"), ["safetensors"])
    if st.session_state.get(_LAST_PATH, state.file) != state.file:
        # A new file starts at its own α and threshold.
        state.file_alpha = None
        view.current().steering.decline_below = None
    st.session_state[_LAST_PATH] = state.file
    if not state.file:
        return None
    try:
        return _open(state.file)
    except ItivizError as error:
        text.notice(f"{Path(state.file).name} was not opened. {error}", "error")
        state.file = ""
        return None


def _open(path: str) -> Steering | None:
    """Open the file's study and return None, or else return the file's own steering."""
    from_file = files.read_file(path)
    source_study = files.saved_study_of(from_file)
    # This is None unless the study can reproduce the very vectors that the file holds.
    in_study = files.steering_in(from_file, source_study) if source_study else None
    if in_study is not None:
        _copy_to_view(in_study)
        text.notice(f"{Path(path).name} is open: {from_file.setting}.")
        view.current().steer_page.file = ""
        return None
    study = open_study.current()
    modified = os.path.getmtime(os.path.expanduser(path))
    with st.spinner("Checking the model…"):
        return _cached_steering(path, modified, study.model if study else None)


@lru_cache(maxsize=8)
def _cached_steering(path: str, modified: float, model: ModelRef | None) -> Steering:
    """Read the file and check that it fits the model. `modified` is only part of the cache key."""
    return exporting.for_model(files.read_file(path), model)


def _copy_to_view(steering: Steering) -> None:
    """Open the steering's study, and set the shared controls to its setting."""
    open_study.switch_to(steering.require_study())
    setting = steering.setting
    state = view.current().steering
    state.alpha = setting.alpha
    state.k = setting.k
    state.direction = setting.direction
    state.ranking = setting.ranking
    # The view says "top" for what a setting calls "heads": the top K whole heads.
    state.heads = "top" if setting.selection == "heads" else setting.selection
    state.picked = setting.heads if setting.selection == "picked" else ()


def steering_controls(from_file: Steering) -> Steering:
    """Draw the file's name, its α slider and its Close button. Return its steering at that α."""
    state = view.current().steer_page
    alpha = float(from_file.alpha) if state.file_alpha is None else state.file_alpha
    # The slider reaches twice the file's α, and always includes the present α and ±1.
    wanted_limit = max(2 * abs(from_file.alpha), abs(alpha), 1.0)
    limit = min(wanted_limit, float(limits.ALPHA))

    def close() -> None:
        state.file = ""

    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        details = f"{from_file.model.short_name}, {from_file.setting}. Its study is not saved here."
        st.html(f"{text.strong(Path(state.file).name)}<br>{text.small(details)}")
        # The field is None until the slider is moved, so `shown` supplies the value.
        arguments = bind(state, "file_alpha", shown=alpha).for_input()
        st.slider("α", -limit, limit, step=0.1, format="%g", **arguments)
        controls.decline_slider(from_file)
        st.button("Close the file", on_click=close)
    return from_file.at(alpha)
