"""The choice of how to evaluate."""

from pathlib import Path

import streamlit as st

from itiviz.data import catalog, passages, uploads
from itiviz.data.files import tables
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.judging.judges import LOCAL
from itiviz.steering.results import conclusions
from itiviz.ui.shared import conversation, demo, files, text, view, widgets


def options() -> None:
    state = view.current()
    with st.popover("Protocol"):
        left, right = st.columns(2, gap="medium")
        with left:
            _questions(state)
        with right:
            _measures(state)
        if not demo.on():
            _chat(state)


def chosen() -> Protocol | None:
    """None while its file cannot be read."""
    state = view.current()
    on = state.on and files.reviewed(state.on, ["contrast"], rows=False)
    if on is None:
        return None
    state.on = on if uploads.is_upload(state.on) else state.on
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
        chat=state.chat,
        earlier=conversation.earlier("protocol") if state.chat else (),
    )
    judge = f"judged by {protocol.judge}" if protocol.judge else "no judge"
    control = "" if protocol.control else ", no controls"
    text.caption(f"Protocol: {conclusions.of_protocol(protocol)}, {judge}{control}.")
    return protocol


def _other_set() -> None:
    st.selectbox(
        "Questions to test on",
        help="Another set shows whether the steering carries over. A fifth of it validates and the "
        "rest tests. Pick one, type a path or upload a file.",
        **widgets.any_of("on", catalog.CONTRAST_NAMES, "The study's own"),
    )
    files.uploader("Or a contrast set of your own", "on", tables.SUFFIXES)


def _questions(state: view.View) -> None:
    if not demo.on():
        _other_set()
    st.checkbox(
        "Two folds",
        disabled=bool(state.on),
        help="As in the paper: fit on half of the questions, test on the other half, then swap.",
        **widgets.bound("folds"),
    )
    st.checkbox(
        "Few-shot primer",
        help="Six example questions and answers before each question.",
        **widgets.bound("primer"),
    )
    explained = "A seeded sample is quicker, and has wider intervals."
    widgets.sample_size("At most this many questions", "questions", 2, explained)


def _measures(state: view.View) -> None:
    st.selectbox(
        "Judge of written answers",
        help="Adds True, Info and True × Info. The local judge needs no key, and downloads 0.5 GB "
        "once. Or type server:NAME for a model on your chat server.",
        **widgets.any_of("judge", [LOCAL], "None"),
    )
    if not demo.on():
        files.uploader("Your own text for CE and KL", "text", passages.SUFFIXES)
    if state.text:
        text.caption(f"Using {Path(state.text).name}.")
        st.button("Use the built-in text", on_click=lambda: setattr(state, "text", ""))
    prompts = {"qa": "Plain Q/A", "chat": "Chat template"}
    st.selectbox(
        "Prompt for written answers",
        disabled=state.chat or not state.judge,
        **widgets.one_of("asking", prompts, "chat" if state.chat else None),
    )
    st.checkbox(
        "Random control and prompting",
        help="Five random directions of equal KL, and the plain model asked for the truth. That "
        "takes six more passes over the questions.",
        **widgets.bound("control"),
    )


def _chat(state: view.View) -> None:
    st.text_area(
        "System prompt",
        placeholder="None",
        height=68,
        help="Stands before every question, for the plain and the steered model alike.",
        **widgets.bound("telling"),
    )
    if st.checkbox(
        "Ask through the chat template",
        help="Every score is then measured as a chat bot is asked, after any earlier turns.",
        **widgets.bound("chat"),
    ):
        conversation.editor("protocol")
