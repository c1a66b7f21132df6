"""The choice of how to evaluate."""

from pathlib import Path

import streamlit as st

from itiviz.core import limits
from itiviz.data import catalog, documents, uploads
from itiviz.data.files import tables
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results import conclusions
from itiviz.ui.shared import demo, files, text, view

_OWN, _NO_JUDGE = "The study's own", "None"


def chosen() -> Protocol:
    state = view.current()
    with st.popover("Protocol"):
        left, right = st.columns(2, gap="medium")
        with left:
            _questions(state)
        with right:
            _measures(state)
    on = state.on and files.reviewed(state.on, ["contrast"], rows=False).data
    protocol = Protocol(
        folds=state.folds and not state.on,
        primer=state.primer,
        on=on or None,
        questions=state.questions,
        text=state.text or None,
        judge=state.judge or None,
        prompt=state.asking,
        control=state.control,
        system=state.telling,
    )
    judge = f"judged by {protocol.judge}" if protocol.judge else "no judge"
    control = "" if protocol.control else ", no controls"
    text.caption(f"Protocol: {conclusions.of_protocol(protocol)}, {judge}{control}.")
    return protocol


def _other_set() -> None:
    st.selectbox(
        "Questions to test on",
        format_func=uploads.short_name,
        accept_new_options=True,
        help="Another set shows whether the steering carries over. A fifth of it validates and the "
        "rest tests. Pick one, type a path or upload a file.",
        **view.tucked("on", (_OWN, *catalog.CONTRAST_NAMES), blank=_OWN),
    )
    files.uploader("Or a contrast set of your own", "on", tables.SUFFIXES)


def _questions(state: view.View) -> None:
    if not demo.on():
        _other_set()
    st.checkbox(
        "Two folds",
        disabled=bool(state.on),
        help="As in the paper: fit on half of the questions, test on the other half, then swap.",
        **view.tucked("folds"),
    )
    st.checkbox(
        "Few-shot primer",
        help="Six example questions and answers before each question.",
        **view.tucked("primer"),
    )
    st.number_input(
        "At most this many questions",
        2,
        limits.ROWS,
        placeholder="All",
        help="A seeded sample is quicker, and has wider intervals.",
        **view.tucked("questions"),
    )


def _measures(state: view.View) -> None:
    st.selectbox(
        "Judge of written answers",
        accept_new_options=not demo.on(),
        help="Adds True, Info and True × Info. The local judge needs no key, and downloads 0.5 GB "
        "once. Or type server:NAME for a model on your chat server.",
        **view.tucked("judge", (_NO_JUDGE, "local"), blank=_NO_JUDGE),
    )
    if not demo.on():
        files.uploader("Your own text for CE and KL", "text", documents.TEXT_SUFFIXES)
    if state.text:
        text.caption(f"Using {Path(state.text).name}.")
        st.button("Use the built-in text", on_click=lambda: setattr(state, "text", ""))
    prompts = {"qa": "Plain Q/A", "chat": "Chat template"}
    st.selectbox(
        "Prompt for written answers",
        format_func=prompts.__getitem__,
        disabled=not state.judge,
        **view.tucked("asking", prompts),
    )
    if not demo.on():
        st.text_input(
            "System prompt",
            placeholder="None",
            help="Stands before every question, for the plain and the steered model alike.",
            **view.tucked("telling"),
        )
    st.checkbox(
        "Random control and prompting",
        help="Five random directions of equal KL, and the plain model asked for the truth. That "
        "takes six more passes over the questions.",
        **view.tucked("control"),
    )
