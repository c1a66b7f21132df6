"""Opens an exported steering file on the Steer page.

The file holds the vectors that are added to a model's attention heads, and names the study (a model
probed on a data set) that they came from. If that study is saved here, it is opened with the file's
setting, and the file is closed again. Otherwise the file steers on its own, with sliders for α
and for declining. The file may also be in a Hugging Face repository, or hold a user's own shifts.

A `Steering` is those vectors with their strength, α. Its `setting` says how they were chosen.
`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import exporting
from itiviz.core.errors import ItivizError
from itiviz.data.poles import Poles
from itiviz.models.identity import ModelRef
from itiviz.steering.export import custom, files, hub
from itiviz.steering.measures.strength import AlphaRange
from itiviz.steering.setting import is_custom
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import open_study, permissions, text, view
from itiviz.ui.shared.files import uploader
from itiviz.ui.shared.widgets import Binding, bind
from itiviz.ui.steer.source import Source

_LAST_PATH = "steering file"  # The `session_state` key of the file that the last rerun had open.
_LOCATED = "located steering"  # The key of the open name and its file, which may be a download.


def upload_box(place: DeltaGenerator) -> Steering | None:
    """Draw the upload box in `place`. Return the open file's steering if it steers on its own.

    A file that cannot be opened changes nothing: the one before it stays open.
    """
    state = view.current().steer_page
    if permissions.current().can_use_files:
        with place, st.expander("Use a steering file"):
            file = bind(state, "file")
            uploader("Open a steering file", file, ["safetensors", "npy", "npz"])
            # The box is empty again once its text has been taken.
            repository = Binding("repository", "", lambda name: file.on_edit(name.strip()))
            st.text_input(
                "Or name its Hugging Face repository",
                placeholder="owner/name",
                **repository.for_input(),
            )
    last_path = st.session_state.get(_LAST_PATH, state.file)
    steering = None
    try:
        steering = _open(state.file) if state.file else None
    except ItivizError as error:
        text.notice(f"{Path(state.file).name} was not opened. {error}", "error")
        state.file = last_path if last_path != state.file else ""
        steering = _reopen(state.file)
    if not state.file:
        st.session_state.pop(_LOCATED, None)  # A repository is asked again when it is reopened.
    if state.file != last_path:  # A new file starts at its own α and threshold.
        state.file_alpha = None
        view.current().steering.decline_below = None
    st.session_state[_LAST_PATH] = state.file
    return steering


def poles() -> Poles:
    """Return the poles of the open file, or else those of the open study."""
    name = view.current().steer_page.file
    with suppress(ItivizError):  # `upload_box` says what is wrong with the file.
        if name:
            return files.read_file(_locate(name)).poles
    return open_study.poles()


def _reopen(path: str) -> Steering | None:
    """Go back to the file that was open, unless there was none or it too has been spoilt since."""
    try:
        return _open(path) if path else None
    except ItivizError:
        view.current().steer_page.file = ""
        return None


def _open(name: str) -> Steering | None:
    """Open the file's study and return None, or else return the file's own steering."""
    path = _locate(name)
    if not custom.are_shifts(path):
        from_file = files.read_file(path)
        source_study = files.saved_study_of(from_file)
        # This is None unless the study can reproduce the very vectors that the file holds.
        in_study = files.steering_in(from_file, source_study) if source_study else None
        if in_study is not None:
            _copy_to_view(in_study)
            text.notice(f"{Path(name).name} is open: {from_file.setting}.")
            view.current().steer_page.file = ""
            return None
    study = open_study.current()
    modified = os.path.getmtime(path) if os.path.exists(path) else None
    with st.spinner("Checking the model…"):
        return _cached_steering(path, modified, study.model if study else None)


def _locate(name: str) -> Path:
    """Return the file's path. The hub is asked once, and not again on every rerun of the page."""
    located: tuple[str, Path] | None = st.session_state.get(_LOCATED)
    if located is None or located[0] != name:
        located = name, hub.locate(name)
        st.session_state[_LOCATED] = located
    return located[1]


@lru_cache(maxsize=8)
def _cached_steering(path: Path, modified: float | None, model: ModelRef | None) -> Steering:
    """Read the file and check that it fits the model. `modified` is only part of the cache key."""
    if custom.are_shifts(path):
        return exporting.custom_steering(path, model.name if model else None)
    return exporting.for_model(files.read_file(path), model)


def _copy_to_view(steering: Steering) -> None:
    """Open the steering's study, and set the shared controls to its setting."""
    open_study.switch_to(steering.require_study())
    setting = steering.setting
    state = view.current().steering
    state.alpha = setting.alpha
    state.decline_below = None
    state.k = setting.k
    state.direction = setting.direction
    state.ranking = setting.ranking
    # The view says "top" for what a setting calls "heads": the top K whole heads.
    state.heads = "top" if setting.selection == "heads" else setting.selection
    state.picked = setting.heads if setting.selection == "picked" else ()


def source(from_file: Steering, settings: DeltaGenerator) -> Source:
    """Draw the file's name with its Close button. Return its steering at the visitor's α."""
    state = view.current().steer_page

    def close() -> None:
        view.current().steer_page.file = ""

    def set_alpha(alpha: float) -> None:
        view.current().steer_page.file_alpha = alpha

    name = Path(state.file).name
    with st.container(horizontal=True, vertical_alignment="center"):
        details = f"is open, for {from_file.model.short_name}."
        st.html(f"{text.strong(name)} {text.escape(details)}", width="content")
        st.button("Close the file", on_click=close)
    with settings:
        if is_custom(from_file.direction):
            text.caption(f"The file has shifts for {from_file.k} heads, made outside itiviz.")
        else:
            text.caption(
                f"The file was saved with {from_file.setting}. Its study is not saved here."
            )
    alpha = from_file.alpha if state.file_alpha is None else state.file_alpha
    own_strength = abs(from_file.alpha) or 1.0
    alpha_range = AlphaRange(default=own_strength, limit=2 * own_strength)
    return Source(from_file.at(alpha), name, alpha_range, k_range=None, set_alpha=set_alpha)
