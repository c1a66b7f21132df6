import streamlit as st

from itiviz.ui.heads import explorer, inside, panels
from itiviz.ui.shared import controls, shell

with shell.page("Heads", "Which attention heads tell true from false, and which ones cause it?"):
    if study := shell.study():
        explorer.fetch_plotly()
        panels.summary(study)
        with st.sidebar:
            chosen = controls.steering(study, may_load_model=False, stacked=True)
        steering = chosen or panels.unsteered(study)
        head = panels.selected(study)
        projected = panels.projection(head, steering)
        drawing = st.container()
        left, right = st.columns([2, 3], gap="large")
        with right.container():
            reading = inside.reading(study)
        with drawing:
            explorer.explorer(head, steering, projected, reading)
            panels.legend(head, steering, projected)
        explorer.layers(study, head)
        with left:
            inside.effect(study, head)
        with right:
            inside.one_text(study, head, reading)
        panels.tables(study, head)
