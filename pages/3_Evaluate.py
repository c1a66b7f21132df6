"""The Evaluate page: score a steering on many questions, find the best one, and export it."""

import streamlit as st

from itiviz.ui.evaluate import sections
from itiviz.ui.shared import controls, shell

with shell.page("Evaluate", "What does steering do to all the questions, and at what cost?"):
    if study := shell.require_study():
        controls.pin_direction(study)
        with st.sidebar:
            steering = controls.steering_controls(study, may_load_model=True, stacked=True)
        sections.show(study, steering)
