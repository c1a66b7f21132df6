"""The page's sections, of which one shows at a time."""

from functools import partial

import streamlit as st

from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import questions_of
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import compare, export, protocol, saved, single, sweep
from itiviz.ui.shared import text, view, widgets

_SECTIONS = {
    "sweep": ("Sweep", sweep.section),
    "setting": ("This setting", single.section),
    "compare": ("Compare", compare.section),
    "export": ("Export", export.section),
}


def show(study: Study, steering: Steering | None) -> None:
    if view.current().result:
        saved.opened(study, steering)
    elif steering:
        text.reporting(partial(_section, steering))()
    else:
        text.notice(
            "The setting on the left needs a step first, which its button starts. "
            "Sweeps, comparisons and exports then appear here."
        )
    saved.listing(study)


def _section(steering: Steering) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        labels = {name: label for name, (label, _) in _SECTIONS.items()}
        widgets.choice("Section", "section", labels, labelled=False)
        protocol.options()
    if not (chosen := protocol.chosen()):
        return
    if not (chosen.on or questions_of(steering.require_study().dataset.rows)):
        text.notice(
            "This study's data has no true and false answers to score. Under Protocol, choose "
            "another set to test on, such as starter."
        )
    _SECTIONS[view.current().section][1](steering, chosen)
