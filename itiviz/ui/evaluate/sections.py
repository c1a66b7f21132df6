"""The body of the Evaluate page: the steering, a row of sections, and the saved results.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. The
first section says whether it helps, and at which α. The others count its written answers that are
right, wrong and declined, score a grid of α and K ("sweep"), score the current ones ("setting"),
compare methods, or export it. All but the written answers share one *protocol*: the choice of test
questions and of how they are scored.

`view.current()` holds this visitor's choices, and `bind` ties a widget to one.
"""

from typing import Any

import streamlit as st

from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import (
    advice,
    answers,
    compare,
    export,
    protocol,
    saved,
    single,
    source,
    sweep,
    work,
)
from itiviz.ui.shared import open_study, text, view, widgets
from itiviz.ui.shared.widgets import bind

_LABELS = {
    "advice": "Does it help?",
    "answers": "Written answers",
    "sweep": "Sweep α and K",
    "setting": "This setting",
    "compare": "Compare methods",
    "export": "Export",
}
_SECTIONS_WITH_PROTOCOL = {
    "advice": advice.show_section,
    "sweep": sweep.show_section,
    "setting": single.show_section,
    "compare": compare.show_section,
    "export": export.show_section,
}


def show() -> None:
    """Draw the body."""
    state = view.current().evaluate
    top_row = st.container(horizontal=True, vertical_alignment="center")
    steering = source.choose_steering(top_row)
    study = open_study.current()
    if steering is None and study is None:
        return
    binding = bind(state, "section", on_edit=_go_to_section)
    widgets.button_row("Section", binding, _LABELS, show_label=False)
    if steering and state.section != "answers":
        with top_row:
            protocol.controls(steering, is_quick=state.section == "advice")
    with st.container(), work.status_shown(), text.errors_as_notices():
        if state.result:  # The id of a saved result that the visitor has opened.
            saved.show_opened(study, steering)
        elif steering:
            _show_section(steering)
        else:
            text.notice("This steering needs the step above before it can be tested.")
        if study and state.section == "export" and not state.result:
            export.show_study_downloads(study)
    if study:
        saved.show_list(study)


def _go_to_section(section: Any) -> None:
    state = view.current().evaluate
    state.section = section
    state.result = ""


def _show_section(steering: Steering) -> None:
    section = view.current().evaluate.section
    if section == "answers":
        answers.show_section(steering)
        return
    chosen_protocol = protocol.chosen(steering)
    if chosen_protocol is None:  # Its test set cannot be read, and `chosen` has said why.
        return
    if section != "advice":
        protocol.describe(chosen_protocol, steering)
    _SECTIONS_WITH_PROTOCOL[section](steering, chosen_protocol)
