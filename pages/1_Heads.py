import streamlit as st

from itiviz.ui.heads import panels
from itiviz.ui.shared import controls, shell

with shell.page("Heads", "Which attention heads tell true from false?"):
    if study := shell.study():
        panels.summary(study)
        with st.sidebar:
            chosen = controls.steering(study, may_load_model=False, stacked=True)
        steering = chosen or panels.unsteered(study)
        left, right = st.columns([2, 3], gap="large")
        head = panels.selected(study)
        with right:  # First, as a click waits for it.
            panels.projection(head, steering)
        with left:
            panels.heatmap(head, steering)
        panels.tables(study, head)
