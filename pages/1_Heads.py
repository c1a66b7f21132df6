import streamlit as st

from itiviz.ui import controls, heads, shell

with shell.page("Heads", "Which attention heads tell true from false?"):
    if study := shell.study():
        heads.summary(study)
        with st.sidebar:
            chosen = controls.steering(study, may_load_model=False, stacked=True)
        steering = chosen or heads.unsteered(study)
        left, right = st.columns([2, 3], gap="large")
        head = heads.selected(study)
        with right:  # First, as a click waits for it.
            heads.projection(head, steering)
        with left:
            heads.heatmap(head, steering)
        heads.tables(study, head)
