"""The home page's guide, and its list of saved studies."""

import streamlit as st

from itiviz.core import limits
from itiviz.data.dataset import TERMS
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.ui.shared import demo, shell, text, view


def open_study() -> None:
    """What is ready to explore, or what itiviz is for."""
    study = shell.current_study()
    if study:
        test, terms = study.estimates["test"], TERMS[study.kind]
        best = f"best head, {study.best_head}, is right on {test.mean:.0%} of test {terms.rows}"
        floor = f"wording alone gives {study.test_baselines.words:.0%}"
        few = "" if test.is_reliable else f" With {test.n} test {terms.units}, that may be luck."
        text.notice(f"{study.title} is open. Its {best}; {floor}.{few}")
    elif not demo.on():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            shell.link(shell.STEER, "**Try it now**")
            st.caption("See one model answer falsely, plainly and truly. No study is needed.")
    guide = {
        shell.HEADS: "See which attention heads tell true from false.",
        shell.COMPARE: "See whether two studies find the same heads.",
        shell.STEER: "Push heads toward false or true, and watch the answer change.",
        shell.EVALUATE: "Find how hard to push, and export the result.",
        shell.ASSUMPTIONS: "Find the false assumption in a question. Needs no study.",
        shell.BENCHMARK: "Compare ways of finding false assumptions.",
    }
    columns = [*st.columns(3, border=True), *st.columns(3, border=True)]
    for column, (path, purpose) in zip(columns, guide.items(), strict=True):
        with column:
            shell.link(path)
            st.caption(purpose)


def saved_studies() -> None:
    studies, state = saved.studies(), view.current()
    if not (studies or demo.on()):
        st.caption("None yet. Every study is saved as it is built, and reopens at once.")
    for study in studies:
        with st.container(
            horizontal=True, border=True, vertical_alignment="center", key=f"row {study.id}"
        ):
            details = (
                f"best head {study.saved_estimates['validation'].mean:.1%} on validation · "
                f"{limits.size_text(saved.study_size(study))} · {study.questions:,} questions · "
                f"{text.when(study.created)}"
            )
            st.html(f"{text.strong(study.title)}<br>{text.small(details)}")
            if st.button("Open", key=f"open {study.id}"):
                shell.adopt(study)
                view.write_url()
                st.switch_page(shell.HEADS, query_params=view.to_parameters(state))
            if not demo.on():
                _removal(study)


def _removal(study: Study) -> None:
    def remove() -> None:
        saved.remove_study(study.id)
        if (state := view.current()).study == study.id:
            st.session_state["view"] = state.without_study()

    with st.popover("Remove", key=f"ask {study.id}"):
        label = "Delete this study and its results"
        st.button(label, key=f"remove {study.id}", on_click=text.reporting(remove))
