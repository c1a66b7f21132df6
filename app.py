import streamlit as st

from itiviz.ui import home, machine, shell

with shell.page("itiviz", "Does a language model know when something is false?"):
    home.open_study()
    home.build_form()
    st.subheader("Saved studies")
    home.saved_studies()
    st.subheader("This machine")
    machine.panel()
