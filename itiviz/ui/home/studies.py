"""The home page's list of saved studies (models probed on data sets).

A study fits a probe, a linear classifier of true against false, to each attention head. One study
at a time is *open*, and the other pages show that one.
"""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.core import limits
from itiviz.probing.analysis import plain_words
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.ui.shared import open_study, permissions, shell, text, url, view


def show_saved() -> None:
    """Draw a row for each saved study. The open one's says what it found and where to go next."""
    st.subheader("Studies", anchor=False)
    opened = open_study.current()
    with st.container():  # Always one element, so that the form below keeps its place and state.
        st.caption(
            f"A study is {open_study.definition('contrast')}, to find the heads that tell them "
            "apart. It is saved as it is built, and reopens at once."
        )
        # The open study comes last, where the form was when its build was started.
        for study in saved.studies():
            if opened is None or study.id != opened.id:
                with _row(study):
                    _study_row(study)
        if opened:
            _show_open_study(opened)


def _row(study: Study) -> DeltaGenerator:
    key = f"row {study.id}"
    return st.container(horizontal=True, border=True, vertical_alignment="center", key=key)


def _show_open_study(study: Study) -> None:
    with st.container(border=True):
        finding = " ".join(plain_words.best_head(study))
        st.html(
            f"{text.strong(f'{open_study.title(study)} is open.')} {text.escape(finding)}<br>"
            + text.small(_details(study))
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            shell.link(shell.HEADS, "See its heads")
            shell.link(shell.STEER, "Steer this model")
            shell.link(shell.EVALUATE, "Measure whether steering helps")
            if permissions.current().can_edit_saved_work:
                _remove_button(study)


def _details(study: Study) -> str:
    size = limits.size_text(saved.study_size(study))
    return f"{study.questions:,} questions · {size} · built {text.local_time(study.created)}"


def _study_row(study: Study) -> None:
    st.html(f"{text.strong(open_study.title(study))}<br>{text.small(_details(study))}")
    if st.button("Open", key=f"open {study.id}"):
        open_study.switch_to(study)
        url.write()  # Put the newly opened study in the address bar.
        st.switch_page(shell.HEADS, query_params=url.current_query())
    if permissions.current().can_edit_saved_work:
        _remove_button(study)


def _remove_button(study: Study) -> None:
    def remove() -> None:
        saved.remove_study(study.id)
        if view.current().study.id == study.id:  # It was open, so the visitor's choices go too.
            view.reset_all_but_question()

    with st.popover("Remove", key=f"ask {study.id}"):
        label = "Delete this study and its results"
        st.button(label, key=f"remove {study.id}", on_click=text.showing_errors(remove))
