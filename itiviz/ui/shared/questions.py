"""The question box and its examples."""

from typing import Literal

import streamlit as st

from itiviz.ui.shared import view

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


def box(page: Literal["steer", "assumptions"], *, prefilled: bool = False) -> str:
    """`prefilled` asks the first example, once, so that a newcomer sees answers straight away."""
    state = view.current()
    if prefilled and not st.session_state.get("prefilled"):
        st.session_state["prefilled"], state.question = True, state.question or EXAMPLES[page][0]

    def pick() -> None:
        state.question = st.session_state["example"] or state.question

    left, right = st.columns([3, 1])
    left.text_input(
        "Question", placeholder="Type a question and press Enter", **view.bound("question")
    )
    st.session_state["example"] = None
    right.selectbox(
        "Examples, selected for effect",
        EXAMPLES[page],
        index=None,
        placeholder="Pick one",
        help=_SELECTED[page],
        key="example",
        on_change=pick,
    )
    return state.question.strip()
