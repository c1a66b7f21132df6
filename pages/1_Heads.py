"""The Heads page: a heatmap of every attention head's probe, and a close look at one head."""

import streamlit as st

from itiviz.ui.heads import explorer, inside, panels, start, tables
from itiviz.ui.shared import controls, open_study, shell

with shell.page("Heads", panels.purpose):
    study = open_study.current()
    if study is None:
        start.show()
    else:
        explorer.apply_clicks(study)
        with st.container():
            explorer.preload_plotly()
            panels.show_finding(study)
            head = panels.selected_head(study)

        # The explorer comes first on the page, but needs the results of the controls below it.
        explorer_area = st.container()
        waiting_area = st.container()
        with st.expander("Other views: sorted, by category, or along other axes"):
            panels.view_controls(study)
        section = st.expander("Which heads this study steers, and how", panels.is_picking())
        with section.container(width=480):
            chosen = controls.steering_controls(study, may_load_model=False, stacked=True)
        steering = chosen or panels.placeholder_steering(study)
        with waiting_area:
            projection = panels.chosen_projection(head, steering)
            reading = inside.read_own_text(study)
        with explorer_area:
            explorer.show(head, steering, projection, reading, is_steered=chosen is not None)
            explorer.send_nearby_layers(study, head)

        with st.container():
            inside.text_panel(study, head, reading)
        if study.kind == "contrast":  # It has answers, which a head can make more or less likely.
            question = f"Does a head only notice {study.poles.subject}, or change the answer too?"
            with st.expander(question):
                inside.effect_panel(study, head)
        with st.expander("How sure is this?"):
            tables.show_baselines(study)
        with st.expander("Every head in order, and what the selected one gets wrong"):
            tables.show_ranking_and_mistakes(study, head)
