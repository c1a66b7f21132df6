"""The Evaluate page: score a steering on many questions, find the best one, and export it."""

import streamlit as st

from itiviz.ui.evaluate import answers, sections
from itiviz.ui.shared import controls, open_study, shell
from itiviz.ui.steer import built_in

with shell.page("Evaluate", "What does steering do to all the questions, and at what cost?"):
    if open_study.current() is None and built_in.applies(None):
        with st.sidebar:
            offsets = built_in.steering_controls(None, stacked=True)
        answers.show_section(offsets)
        st.caption("Sweeps, comparisons and exports need a study.")
        shell.require_study()
    elif study := shell.require_study():
        controls.pin_direction(study)
        with st.sidebar:
            steering = controls.steering_controls(study, may_load_model=True, stacked=True)
        sections.show(study, steering)
