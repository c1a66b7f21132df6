"""Shows and edits the chat turns that come before a question.

A turn is a (question, answer) pair. A visitor has three separate conversations, one for each
`Place`: the Steer page, the Evaluate page's settings ("protocol"), and Home's form for building a
study (a model probed on a data set). They outlive a reload, and are not part of the page's link.
"""

from typing import Literal

import streamlit as st

from itiviz.core import limits
from itiviz.models.causal.texts import Turns
from itiviz.ui.shared import open_study, text, view, visitor

Place = Literal["steer", "protocol", "build"]

# Each is a box's label and its `session_state` key.
_QUESTION_BOX = "An earlier question"
_ANSWER_BOX = "Its answer"


def _turns(place: Place) -> list[tuple[str, str]]:
    """Return this visitor's list of turns, which callers edit in place.

    If the open study's examples were put to the model after some turns, the list starts as those.
    """
    study = open_study.current()
    if study and study.recipe.chat:
        return visitor.setdefault(f"turns {place} {study.id}", list(study.recipe.chat.earlier))
    no_turns: list[tuple[str, str]] = []
    return visitor.setdefault(f"turns {place}", no_turns)


def earlier_turns(place: Place = "steer") -> Turns:
    return tuple(_turns(place))


def show_turns(place: Place = "steer") -> None:
    """Draw the conversation so far, with buttons that remove its last turn or all of them."""
    turns = _turns(place)
    if not turns:
        return

    def take_back() -> None:
        if not turns:
            return
        question, _ = turns.pop()
        if question and place == "steer":
            view.current().question.text = question  # Put it back in the question box.

    with st.container(border=True):
        for question, answer in turns:
            st.html(
                f"{text.strong('You')} {text.escape(question)}<br>"
                f"{text.strong('Model')} {text.escape(answer)}"
            )
        with st.container(horizontal=True):
            st.button("Take back the last turn", on_click=take_back)
            st.button("Start again", on_click=turns.clear)


def editor(place: Place) -> None:
    """Draw the conversation, and a form that adds a turn to it."""

    def add_turn() -> None:
        question = st.session_state[_QUESTION_BOX].strip()
        answer = st.session_state[_ANSWER_BOX].strip()
        if question and answer:
            _turns(place).append((question, answer))
            st.session_state[_QUESTION_BOX] = ""
            st.session_state[_ANSWER_BOX] = ""

    show_turns(place)
    with st.form("turn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        for label in (_QUESTION_BOX, _ANSWER_BOX):
            st.text_input(label, key=label, max_chars=limits.QUESTION_CHARACTERS)
        st.form_submit_button("Add this turn", on_click=add_turn)


def reply_button(question: str, answer: str, column_index: int) -> None:
    """Draw a button that makes this answer a turn of the Steer page's conversation."""

    def continue_from_answer() -> None:
        _turns("steer").append((question, answer))
        view.current().question.text = ""

    if answer:
        st.button("Reply to this", key=f"reply {column_index}", on_click=continue_from_answer)
