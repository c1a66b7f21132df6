"""The body of the Evaluate page: one of five sections or an opened result, then the saved results.

The sidebar sets a *steering*: α times a vector, added to each of K attention heads to make a model
more truthful. The vectors come from the open *study*, which fitted them on one data set.

The first section counts the written answers that are right, wrong and declined. The others score a
grid of α and K by multiple choice ("sweep"), score the current ones ("setting"), compare methods,
or export the steering. Those use one *protocol*: the choice of test questions and of how they are
scored. `view.current()` holds this visitor's choices, and `bind` ties a widget to one.
"""

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import answers, compare, export, protocol, saved, single, sweep
from itiviz.ui.shared import text, view, widgets
from itiviz.ui.shared.widgets import bind

_LABELS = {
    "answers": "Answers",
    "sweep": "Sweep",
    "setting": "This setting",
    "compare": "Compare",
    "export": "Export",
}
_SECTIONS = {
    "sweep": sweep.show_section,
    "setting": single.show_section,
    "compare": compare.show_section,
    "export": export.show_section,
}


def show(study: Study, steering: Steering | None) -> None:
    """Draw the body. `steering` is None until the sidebar's choice has been trained or measured."""
    if view.current().evaluate.result:  # The id of a saved result that the visitor has opened.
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
    """Draw the row that chooses the section and the protocol, and then that section."""
    state = view.current().evaluate
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.button_row("Section", bind(state, "section"), _LABELS, show_label=False)
        if state.section != "answers":
            protocol.controls()
    if state.section == "answers":
        answers.show_section(steering)
        return
    chosen_protocol = protocol.chosen()
    if chosen_protocol is None:  # Its test set cannot be read, and `chosen` has said why.
        return
    # `on` names another data set to test on, such as the built-in "starter".
    if not chosen_protocol.on and not questions_of(study.dataset.rows):
        text.notice(
            "This study's data has no true and false answers to score. Under Protocol, choose "
            "another set to test on, such as starter."
        )
    show_section = _SECTIONS[state.section]
    show_section(steering, chosen_protocol)
