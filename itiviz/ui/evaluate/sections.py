"""The page's sections, of which one shows at a time."""

import streamlit as st

from itiviz.steering.measures.questions import questions_of
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import compare, export, protocol, single, sweep
from itiviz.ui.shared import text, view

_SECTIONS = {
    "sweep": ("Sweep", sweep.section),
    "setting": ("This setting", single.section),
    "compare": ("Compare", compare.section),
    "export": ("Export", export.section),
}


def show(steering: Steering | None) -> None:
    if not steering:
        text.notice("This study has no learned offsets. Learn them or use mass-mean, on the left.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        labels = {name: label for name, (label, _) in _SECTIONS.items()}
        view.choice("Section", "section", labels, labelled=False)
        chosen = protocol.chosen()
    if not (chosen.on or questions_of(steering.study.dataset.rows)):
        text.notice(
            "This study's data has no true and false answers to score. Under Protocol, choose "
            "another set to test on, such as starter."
        )
    _SECTIONS[view.current().section][1](steering, chosen)
