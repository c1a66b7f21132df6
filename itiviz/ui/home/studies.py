"""The home page's introduction, and its list of saved studies (models probed on data sets).

A study fits a probe, a linear classifier of true against false, to each attention head. One study
at a time is *open*, and the other pages show that one.
"""

import streamlit as st

from itiviz.core import limits, settings
from itiviz.data.dataset import TERMS
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.ui.shared import open_study, permissions, shell, text, url, view

_PAGE_PURPOSES = {
    shell.HEADS: "See which attention heads tell true from false.",
    shell.COMPARE: "See whether two studies find the same heads.",
    shell.STEER: "Push heads toward false or true, and watch the answer change.",
    shell.EVALUATE: "Find how hard to push, and export the result.",
    shell.ASSUMPTIONS: "Find the false assumption in a question. Needs no study.",
    shell.BENCHMARK: "Compare ways of finding false assumptions.",
}


def show_introduction() -> None:
    """Draw the open study's headline or a first thing to try, and then a card for each page."""
    if study := open_study.current():
        text.notice(_headline(study))
    elif permissions.current().can_configure:  # Trying it downloads a model.
        _show_first_things_to_try()
    # Two rows of three cards.
    cards = [*st.columns(3, border=True), *st.columns(3, border=True)]
    for card, (path, purpose) in zip(cards, _PAGE_PURPOSES.items(), strict=True):
        with card:
            shell.link(path)
            st.caption(purpose)


def _show_first_things_to_try() -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            shell.link(shell.STEER, "**Try it now**")
            st.caption("See one model answer falsely, plainly and truly. No study is needed.")
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Try the larger model"):
                view.current().study.model = settings.GPU_MODEL
                st.switch_page(shell.STEER, query_params=url.current_query())
            st.caption(
                "SmolLM2-1.7B-Instruct is the better demo: it knows more, and corrects more false "
                "premises. It is a 3.4 GB download, and slower without a GPU."
            )


def _headline(study: Study) -> str:
    accuracy = study.estimates["test"]
    terms = TERMS[study.kind]  # The words for this study's rows and for its questions (`units`).
    # `test_baselines.words` is the accuracy of a bag-of-words classifier, which sees no model.
    headline = (
        f"{study.title} is open. Its best head, {study.best_head}, is right on "
        f"{accuracy.mean:.0%} of test {terms.rows}; wording alone gives "
        f"{study.test_baselines.words:.0%}."
    )
    if not accuracy.is_reliable:
        headline += f" With {accuracy.n} test {terms.units}, that may be luck."
    return headline


def show_saved() -> None:
    st.subheader("Saved studies")
    studies = saved.studies()
    if not studies and permissions.current().can_run_jobs:
        st.caption("None yet. Every study is saved as it is built, and reopens at once.")
    for study in studies:
        key = f"row {study.id}"
        with st.container(horizontal=True, border=True, vertical_alignment="center", key=key):
            _study_row(study)


def _study_row(study: Study) -> None:
    details = (
        f"best head {study.saved_estimates['validation'].mean:.1%} on validation · "
        f"{limits.size_text(saved.study_size(study))} · {study.questions:,} questions · "
        f"{text.local_time(study.created)}"
    )
    st.html(f"{text.strong(study.title)}<br>{text.small(details)}")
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
