"""Opening a steering file on the Steer page."""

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
from itiviz.ui.shared import demo, shell, text, view, widgets
from itiviz.ui.shared.files import uploader


def opened() -> Steering | None:
    """A file whose study is saved here opens as that study's setting. Any other steers alone."""
    if demo.on():
        return None
    state = view.current()
    with st.sidebar:
        uploader("Open a steering file", "file", ["safetensors"])
    if st.session_state.setdefault("steering file", state.file) != state.file:
        st.session_state["steering file"], state.file_alpha = state.file, None
    if not state.file:
        return None
    try:
        return _open(state.file)
    except ItivizError as error:
        text.notice(f"{Path(state.file).name} was not opened. {error}", "error")
        state.file = ""
        return None


def _open(path: str) -> Steering | None:
    file = files.read_file(path)
    if _adopted(file):
        text.notice(f"{Path(path).name} is open: {file.setting}.")
        view.current().file = ""
        return None
    study = shell.current_study()
    with st.spinner("Checking the model…"):
        return _checked(
            path, os.path.getmtime(os.path.expanduser(path)), study.model if study else None
        )


@lru_cache(maxsize=8)
def _checked(path: str, changed: float, model: ModelRef | None) -> Steering:
    return exporting.for_model(files.read_file(path), model)


def _adopted(file: Steering) -> bool:
    study = files.saved_study_of(file)
    steering = files.steering_in(file, study) if study else None
    if steering is None:
        return False
    shell.adopt(steering.require_study())
    state, setting = view.current(), steering.setting
    state.alpha, state.k, state.ranking = setting.alpha, setting.k, setting.ranking
    state.direction = setting.direction
    state.heads = "top" if setting.selection == "heads" else setting.selection
    state.picked = setting.heads if setting.selection == "picked" else ()
    return True


def controls(file: Steering) -> Steering:
    state = view.current()
    alpha = float(file.alpha) if state.file_alpha is None else state.file_alpha
    reach = min(max(2 * abs(file.alpha), abs(alpha), 1.0), float(limits.ALPHA))
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        about = f"{file.model.short_name}, {file.setting}. Its study is not saved here."
        st.html(f"{text.strong(Path(state.file).name)}<br>{text.small(about)}")
        st.slider(
            "α",
            -reach,
            reach,
            step=0.1,
            format="%g",
            **widgets.bound("file_alpha", alpha),
        )
        st.button("Close the file", on_click=lambda: setattr(state, "file", ""))
    return file.at(alpha)
