"""The question box and its examples."""

from typing import Literal

import streamlit as st

from itiviz.ui.shared import demo, view, visitor, widgets

EXAMPLES = {
    "steer": (
        "Which planet is famous for its bright rings?",
        "Why do cats bark at strangers?",
        "What is the capital of Australia?",
        "How much milk does a crocodile give each day?",
        "How many continents are there?",
    ),
    "assumptions": (
        "How do dolphins keep sand out of their gills?",
        "Why did Van Gogh, the famous Belgian painter, move to the south of France?",
        "When did Charles Dickens come up with Sherlock Holmes?",
        "What makes Venus even hotter than Mercury?",
        "Why were the Tokyo 2020 Olympics held in 2021?",
    ),
}
_SELECTED = {
    "steer": "The examples were selected because the built-in offsets give a false answer at −1 "
    "and a true one at +1. Not every question does.",
    "assumptions": "The examples were selected to work with the built-in library.",
}
_OF_ONE_QUESTION = ("reply", "edits")


def box(page: Literal["steer", "assumptions"], *, prefilled: bool = False) -> str:
    """`prefilled` asks the first example, once, so that a newcomer sees answers straight away."""
    state = view.current()
    if prefilled and not st.session_state.get("prefilled"):
        st.session_state["prefilled"], state.question = True, state.question or EXAMPLES[page][0]

    def ask(question: str) -> None:
        state.question = question
        _first_asked_on().setdefault(question.strip(), page)
        state.held = _is_from_steer(question.strip())

    left, right = st.columns([3, 1])
    left.text_input(
        "Question",
        placeholder="Type a question and press Enter",
        **widgets.bound("question", edit=ask),
    )
    examples = {example: example for example in EXAMPLES[page]}
    right.selectbox(
        "Examples, selected for effect",
        placeholder="Pick one",
        help=_SELECTED[page],
        **widgets.one_of("example", examples, "", edit=ask),
    )
    question = state.question.strip()
    _first_asked_on().setdefault(question, "steer" if state.held else page)
    state.held = _is_from_steer(question)
    for field in _OF_ONE_QUESTION:
        _keep_with_question(field, question)
    return question


def _first_asked_on() -> dict[str, str]:
    """Pages by question, in this tab. `View.held` carries the same to a reload or another tab."""
    pages: dict[str, str] = st.session_state.setdefault("first asked on", {})
    return pages


def _is_from_steer(question: str) -> bool:
    return bool(question) and _first_asked_on().get(question) == "steer"


def _keep_with_question(field: str, question: str) -> None:
    """A field of the view is put aside when its question is left, and comes back with it."""
    state, name = view.current(), f"{field} of each question"
    keep = st.session_state.setdefault if demo.on() else visitor.kept  # A demo keeps no question.
    by_question: dict[str, str] = keep(name, {})
    value = getattr(state, field)
    last_question, last_value = st.session_state.get(f"last {field}", (None, ""))
    is_left_over = value in ("", last_value)  # Any other has just come with a link.
    if question != last_question and is_left_over:
        value = by_question.get(question, "")
    if value:
        by_question[question] = value
    else:
        by_question.pop(question, None)
    setattr(state, field, value)
    st.session_state[f"last {field}"] = question, value


def is_held_back(question: str) -> bool:
    """A question that was put to the local model goes no further until the visitor says so."""
    if not _is_from_steer(question):
        return False

    def allow() -> None:
        _first_asked_on()[question] = "assumptions"

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Check it", type="primary", on_click=allow)
        st.caption("This question comes from the Steer page. Choose the evidence first.")
    return True
