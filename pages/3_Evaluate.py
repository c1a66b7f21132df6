import streamlit as st

from itiviz.ui.evaluate import sections
from itiviz.ui.shared import controls, shell

with shell.page("Evaluate", "What does steering do to all the questions, and at what cost?"):
    if study := shell.study():
        controls.settle(study)
        with st.sidebar:
            steering = controls.steering(study, may_load_model=True, stacked=True)
        sections.show(study, steering)
