"""The body of the Evaluate page: one of four sections or an opened result, then the saved ones.

Each section measures or exports the steering that is set in the sidebar, under the *protocol*:
the choice of test questions and of how they are scored.
"""

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import compare, export, protocol, saved, single, sweep
from itiviz.ui.shared import text, view, widgets
from itiviz.ui.shared.widgets import bind

_LABELS = {"sweep": "Sweep", "setting": "This setting", "compare": "Compare", "export": "Export"}
_SECTIONS = {
    "sweep": sweep.show_section,
    "setting": single.show_section,
    "compare": compare.show_section,
    "export": export.show_section,
}


def show(study: Study, steering: Steering | None) -> None:
    """Draw the body. `steering` is None while the sidebar's setting needs training first."""
    if view.current().evaluate.result:
        saved.show_opened(study, steering)
    elif steering:
        with text.errors_as_notices():
            _show_section(study, steering)
    else:
        text.notice(
            "The setting on the left needs a step first, which its button starts. "
            "Sweeps, comparisons and exports then appear here."
        )
    saved.show_list(study)


def _show_section(study: Study, steering: Steering) -> None:
    state = view.current().evaluate
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.button_row("Section", bind(state, "section"), _LABELS, show_label=False)
        protocol.controls()
    chosen_protocol = protocol.chosen()
    if chosen_protocol is None:
        return
    if not chosen_protocol.on and not questions_of(study.dataset.rows):
        text.notice(
            "This study's data has no true and false answers to score. Under Protocol, choose "
            "another set to test on, such as starter."
        )
    show_section = _SECTIONS[state.section]
    show_section(steering, chosen_protocol)
