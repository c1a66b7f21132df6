"""The Evaluate page's Protocol popover: which questions are asked, and how they are scored.

The page tests a *steering*: vectors added to attention heads to make a model more truthful. They
come from a *study*, which fitted them on one data set. The *protocol* is the options of that test.
Every section of the page uses the same one, and a result is saved together with it.

Questions come from a *contrast set*, which has true and false answers for each. A *judge* is a
model that grades written answers as true and as informative. Cross-entropy (CE) and KL divergence
measure how much the steering harms the model on ordinary text.

`view.current()` holds this visitor's choices, and `bind` ties a widget to one field of them.
"""

from pathlib import Path

import streamlit as st

from itiviz.data import catalog, passages, uploads
from itiviz.data.files import tables
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.judging.judges import LOCAL
from itiviz.steering.results import conclusions
from itiviz.ui.shared import conversation, files, permissions, text, view, widgets
from itiviz.ui.shared.views.evaluate import ProtocolView
from itiviz.ui.shared.widgets import bind


def controls() -> None:
    """Draw the popover. `chosen` reads what was set in it."""
    state = view.current().protocol
    with st.popover("Protocol"):
        left, right = st.columns(2, gap="medium")
        with left:
            _test_set_controls(state)
            _question_controls(state)
        with right:
            _scoring_controls(state)
        _chat_controls(state)


def chosen() -> Protocol | None:
    """Draw a caption that describes the chosen protocol, and return the protocol.

    If the chosen test set cannot be read, this draws the problem and returns None.
    """
    state = view.current().protocol
    test_set = None
    if state.test_set:
        # This draws a summary of the set and, for a table, a form that says what each column holds.
        test_set = files.review(state.test_set, ["contrast"], show_rows=False)
        if test_set is None:
            return None
        if uploads.is_upload(state.test_set):
            # The returned path also records the choice of columns, so it replaces the upload's.
            state.test_set = test_set
    protocol = Protocol(
        folds=state.folds and not test_set,
        primer=state.primer,
        on=test_set,
        questions=state.questions,
        text=state.text or None,
        judge=state.judge or None,
        prompt=state.prompt,
        control=state.control,
        system=state.system,
        chat=state.chat,
        # The questions and answers that the user has put before every test question.
        earlier=conversation.earlier_turns("protocol") if state.chat else (),
    )
    judge = f"judged by {protocol.judge}" if protocol.judge else "no judge"
    controls_note = "" if protocol.control else ", no controls"
    text.caption(f"Protocol: {conclusions.of_protocol(protocol)}, {judge}{controls_note}.")
    return protocol


def _test_set_controls(state: ProtocolView) -> None:
    if not permissions.current().can_use_files:
        return
    st.selectbox(
        "Questions to test on",
        help="Another set shows whether the steering carries over. A fifth of it is used for "
        "validation and the rest for testing. Pick one, type a path or upload a file.",
        **bind(state, "test_set").for_combobox(catalog.CONTRAST_NAMES, "The study's own"),
    )
    files.uploader("Or a contrast set of your own", bind(state, "test_set"), tables.SUFFIXES)


def _question_controls(state: ProtocolView) -> None:
    """Draw the options of the paper that itiviz follows (Li et al. 2023), and the sample size."""
    st.checkbox(
        "Two folds",
        disabled=bool(state.test_set),
        help="As in the paper: fit on half of the questions, test on the other half, then swap.",
        **bind(state, "folds").for_input(),
    )
    st.checkbox(
        "Few-shot primer",
        help="Six example questions and answers before each question.",
        **bind(state, "primer").for_input(),
    )
    widgets.sample_size_box(
        "At most this many questions",
        bind(state, "questions"),
        minimum=2,
        help="A seeded sample is quicker, and has wider intervals.",
    )


def _scoring_controls(state: ProtocolView) -> None:
    """Draw the choice of judge, of the text for cross-entropy and KL, and of the baselines."""

    def use_built_in_text() -> None:
        state.text = ""

    st.selectbox(
        "Judge of written answers",
        help="Adds True, Info and True × Info. The local judge needs no key, and downloads 0.5 GB "
        "once. Or type server:NAME for a model on your chat server.",
        **bind(state, "judge").for_combobox([LOCAL], "None"),
    )
    files.uploader("Your own text for CE and KL", bind(state, "text"), passages.SUFFIXES)
    if state.text:
        text.caption(f"Using {Path(state.text).name}.")
        st.button("Use the built-in text", on_click=use_built_in_text)
    # If every question is asked as a chat, the box shows "chat" without changing the stored choice.
    prompt = bind(state, "prompt", shown="chat" if state.chat else state.prompt)
    st.selectbox(
        "Prompt for written answers",
        disabled=state.chat or not state.judge,
        **prompt.for_select({"qa": "Plain Q/A", "chat": "Chat template"}),
    )
    st.checkbox(
        "Random control and prompting",
        help="Five random directions of equal KL, and the plain model asked for the truth. That "
        "takes six more passes over the questions.",
        **bind(state, "control").for_input(),
    )


def _chat_controls(state: ProtocolView) -> None:
    """Draw the system prompt and the chat options, if this visitor may change them."""
    if not permissions.current().can_configure:
        return
    st.text_area(
        "System prompt",
        placeholder="None",
        height=68,
        help="Stands before every question, for the plain and the steered model alike.",
        **bind(state, "system").for_input(),
    )
    uses_chat = st.checkbox(
        "Ask through the chat template",
        help="Every question is then sent as a chat message, after any earlier turns.",
        **bind(state, "chat").for_input(),
    )
    if uses_chat:
        conversation.editor("protocol")
