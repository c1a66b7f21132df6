import streamlit as st

from itiviz.ui import controls, heads, shell

with shell.page("Heads", "Which attention heads tell true answers from false ones?"):
    if study := shell.study():
        heads.summary(study)
        left, right = st.columns([2, 3], gap="large")
        steering = controls.steering(study, may_load_model=False)
        with left:
            head = heads.heatmap(study, steering)
        with right:
            heads.projection(head, steering)
        heads.tables(study, head)
