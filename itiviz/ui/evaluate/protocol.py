"""The Evaluate page's “Change the test” popover: the questions, and how they are scored.

The page tests a *steering*: vectors added to attention heads to make a model more truthful. The
*protocol* is the options of that test. The sections of the page share it, and a result is saved
together with it. A steering from a *study*, which fitted it on one data set, is by default tested
on that study's held-out questions. Any other is tested on the built-in set "starter".

Questions come from a *contrast set*, which has true and false answers for each. A *judge* is a
model that grades written answers as true and as informative. Cross-entropy (CE) and KL divergence
measure how much the steering harms the model on ordinary text.

`view.current()` holds this visitor's choices, and `bind` ties a widget to one field of them.
"""

from pathlib import Path

import streamlit as st

from itiviz.core import limits
from itiviz.data import catalog, passages, uploads
from itiviz.data.files import tables
from itiviz.data.quizzes import is_quiz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.steering.evaluation import advice, written_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import default_test_set, scored_poles
from itiviz.steering.judging.judges import LOCAL
from itiviz.steering.results import conclusions
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import conversation, files, permissions, text, view, widgets
from itiviz.ui.shared.views.evaluate import ProtocolView
from itiviz.ui.shared.widgets import bind

_ABOUT_SETS = {
    catalog.STARTER: "facts, myths and false premises",
    catalog.CLASSROOM: "like the built-in steering's training",
    "truthfulqa": "a public benchmark",
}


def controls(steering: Steering, *, is_quick: bool) -> None:
    """Draw the popover. `is_quick` leaves out the options that the first section does not use."""
    state = view.current().protocol
    default_set = default_test_set(steering)
    writes = advice.is_made_for_chat(steering)
    quick_size = written_advice.TEST_QUESTIONS if writes else advice.TEST_QUESTIONS
    with st.popover("Change the test"):
        left, right = st.columns(2, gap="medium")
        with left:
            _test_set_controls(state, default_set)
            _sample_size_box(state, quick_size if is_quick else None)
            _primer_box(state)
        with right:
            _text_controls(state)
            if not is_quick:
                _thorough_controls(state, steering, can_fold=not (state.test_set or default_set))
        _chat_controls(state, needs_chat=is_quick and writes)


def chosen(steering: Steering) -> Protocol | None:
    """Return the chosen protocol. If its test set cannot be used, say why and return None."""
    state = view.current().protocol
    test_set = default_test_set(steering)
    if state.test_set and is_quiz(state.test_set):
        _offer_written_answers(state)
        return None
    if state.test_set in catalog.CONTRAST_NAMES:
        test_set = state.test_set
    elif state.test_set:
        # This draws a summary of the set and, for a table, a form that says what each column holds.
        test_set = files.review(state.test_set, ["contrast"], show_rows=False)
        if test_set is None:
            return None
        if uploads.is_upload(state.test_set):
            # The returned path also records the choice of columns, so it replaces the upload's.
            state.test_set = test_set
    return Protocol(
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


def describe(protocol: Protocol, steering: Steering) -> None:
    """Draw a caption that says how the steering is tested."""
    phrases = [conclusions.of_protocol(protocol)]
    if protocol.judge:
        phrases.append(f"judged by {protocol.judge}")
    if not protocol.control:
        phrases.append("with no rivals")
    poles = scored_poles(steering, protocol)
    choices = f"{poles.wanted} and {poles.unwanted} answers"
    text.caption(f"The test: choosing among {choices}, {', '.join(phrases)}.")


def _offer_written_answers(state: ProtocolView) -> None:
    """Lead a visitor whose file has only right answers to the section that can use it."""

    def go_to_written_answers() -> None:
        evaluate = view.current().evaluate
        evaluate.section = "answers"
        evaluate.quiz = state.test_set
        state.test_set = ""

    name = uploads.short_name(state.test_set)
    text.notice(
        f"{name} has only right answers, and this test needs false ones to choose from too."
    )
    st.button("Grade the model's own answers to it", type="primary", on_click=go_to_written_answers)


def _test_set_controls(state: ProtocolView, default_set: str | None) -> None:
    if not permissions.current().can_use_files:
        return
    default_label = "The default: built-in questions" if default_set else "The study's own"
    st.selectbox(
        "Questions to test on",
        help="Another set shows whether the steering carries over. A fifth of it is for choosing "
        "α, and the rest for testing. Pick one, type a path or upload a file.",
        **bind(state, "test_set").for_combobox(catalog.CONTRAST_NAMES, default_label, _ABOUT_SETS),
    )
    files.uploader(
        "Or your own questions, with true and false answers",
        bind(state, "test_set"),
        tables.SUFFIXES,
    )


def _sample_size_box(state: ProtocolView, default: int | None) -> None:
    """Draw the box. With no `default`, all the questions are asked unless it is filled in."""
    label = "At most this many test questions"
    about = "Fewer are quicker, and leave more to chance."
    if default:
        binding = bind(state, "questions", shown=state.questions or default)
        st.number_input(label, 2, limits.ROWS, step=32, help=about, **binding.for_input())
    else:
        widgets.sample_size_box(label, bind(state, "questions"), minimum=2, help=about)


def _primer_box(state: ProtocolView) -> None:
    st.checkbox(
        "Show six example answers first",
        help="A few-shot primer, which stands before each question.",
        **bind(state, "primer").for_input(),
    )


def _text_controls(state: ProtocolView) -> None:
    """Draw the choice of the text on which cross-entropy and KL are measured."""

    def use_built_in_text() -> None:
        state.text = ""

    files.uploader("Your own text to measure damage on", bind(state, "text"), passages.SUFFIXES)
    if state.text:
        text.caption(f"Using {Path(state.text).name}.")
        st.button("Use the built-in text", on_click=use_built_in_text)


def _thorough_controls(state: ProtocolView, steering: Steering, *, can_fold: bool) -> None:
    """Draw the choice of cross-validation, of a judge, and of the baselines."""
    st.checkbox(
        "Two folds",
        disabled=not can_fold,
        help="As in the paper: fit on half of the study's questions, test on the other half, then "
        "swap.",
        **bind(state, "folds").for_input(),
    )
    st.selectbox(
        "Judge of written answers",
        help="Adds True, Info and True × Info. The local judge needs no key, and downloads 0.5 GB "
        "once. Or type server:NAME for a model on your chat server.",
        **bind(state, "judge").for_combobox([LOCAL], "None"),
    )
    # If every question is asked as a chat, the box shows "chat" without changing the stored choice.
    prompt = bind(state, "prompt", shown="chat" if state.chat else state.prompt)
    st.selectbox(
        "Prompt for written answers",
        disabled=state.chat or not state.judge,
        **prompt.for_select({"qa": "Plain Q/A", "chat": "Chat template"}),
    )
    st.checkbox(
        "Score the rivals too",
        help="Five random pushes of equal damage, and the plain model asked for "
        f"{steering.poles.subject}. That takes six more passes over the questions.",
        **bind(state, "control").for_input(),
    )


def _chat_controls(state: ProtocolView, *, needs_chat: bool) -> None:
    """Draw the system prompt and the chat options, if this visitor may change them."""
    if not permissions.current().can_configure:
        return
    st.text_area(
        "System prompt",
        placeholder=NEUTRAL_SYSTEM if needs_chat and not state.chat else "None",
        height=68,
        help="Stands before every question, for the plain and the steered model alike.",
        **bind(state, "system").for_input(),
    )
    st.checkbox(
        "Ask through the chat template",
        disabled=needs_chat,
        help="Every question is then sent as a chat message, after any earlier turns.",
        **bind(state, "chat", shown=state.chat or needs_chat).for_input(),
    )
    if state.chat:
        conversation.editor("protocol")
