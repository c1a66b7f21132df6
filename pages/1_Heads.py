"""The Heads page: a heatmap of every attention head's probe, and a close look at one head."""

import streamlit as st

from itiviz.ui.heads import explorer, inside, panels
from itiviz.ui.shared import controls, shell

with shell.page("Heads", "Which attention heads tell true from false, and which ones cause it?"):
    if study := shell.require_study():
        explorer.preload_plotly()
        panels.show_summary(study)
        with st.sidebar:
            chosen = controls.steering_controls(study, may_load_model=False, stacked=True)
        steering = chosen or panels.placeholder_steering(study)
        head = panels.selected_head(study)
        projection = panels.projection_controls(head, steering)

        # The explorer stands above the columns, but needs the reading, whose spinner is in one.
        explorer_area = st.container()
        left, right = st.columns([2, 3], gap="large")
        with right.container():
            reading = inside.read_own_text(study)
        with explorer_area:
            explorer.show(head, steering, projection, reading)
            panels.show_legend(head, steering, projection)
        explorer.send_nearby_layers(study, head)
        with left:
            inside.effect_panel(study, head)
        with right:
            inside.text_panel(study, head, reading)
        panels.show_tables(study, head)
