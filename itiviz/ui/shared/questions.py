"""The question box and its examples."""

from functools import partial
from typing import Literal

import streamlit as st

from itiviz.ui.shared import view, widgets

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
    left, right = st.columns([3, 1])
    left.text_input(
        "Question", placeholder="Type a question and press Enter", **widgets.bound("question")
    )
    examples = {example: example for example in EXAMPLES[page]}
    right.selectbox(
        "Examples, selected for effect",
        placeholder="Pick one",
        help=_SELECTED[page],
        **widgets.one_of("example", examples, "", edit=partial(setattr, state, "question")),
    )
    _first_asked_on().setdefault(question := state.question.strip(), page)
    return question


def _first_asked_on() -> dict[str, str]:
    pages: dict[str, str] = st.session_state.setdefault("first asked on", {})
    return pages


def is_held_back(question: str) -> bool:
    """A question that was put to the local model goes no further until the visitor says so."""
    if _first_asked_on().get(question) != "steer":
        return False
    with st.container(horizontal=True, vertical_alignment="center"):
        allow = partial(_first_asked_on().__setitem__, question, "assumptions")
        st.button("Check it", type="primary", on_click=allow)
        st.caption("This question comes from the Steer page. Choose the evidence first.")
    return True
