import streamlit as st

from itiviz.ui.home import building, machine, studies
from itiviz.ui.shared import demo, shell

with shell.page("itiviz", "Does a language model know when something is false?"):
    studies.open_study()
    if demo.on():
        st.caption(demo.NOTE)
    else:
        building.form()
    st.subheader("Saved studies")
    studies.saved_studies()
    if not demo.on():
        st.subheader("This machine")
        machine.storage()
        machine.panel()
