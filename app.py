import streamlit as st

from itiviz.ui import building, demo, home, machine, shell

with shell.page("itiviz", "Does a language model know when something is false?"):
    home.open_study()
    if demo.on():
        st.caption(demo.NOTE)
    else:
        building.form()
    st.subheader("Saved studies")
    home.saved_studies()
    if not demo.on():
        st.subheader("This machine")
        machine.storage()
        machine.panel()
