"""Shows and edits the chat turns that come before a question.

A turn is a (question, answer) pair. A visitor has three separate conversations, one for each
`Place`: the Steer page, the Evaluate page's settings ("protocol"), and Home's form for building a
study (a model read on a set of true and false answers). All outlive a reload.

The Steer page's conversation is in the page's link, as JSON. One that is too long for a link is
kept for this browser, and the link holds only its name.
"""

from typing import Literal

import msgspec
import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import encodable
from itiviz.models.causal.texts import Turns
from itiviz.ui.shared import open_study, text, view, visitor

Place = Literal["steer", "protocol", "build"]

# Each is a box's label and its `session_state` key.
_QUESTION_BOX = "An earlier question"
_ANSWER_BOX = "Its answer"

_MAX_LINK_BYTES = 2_500  # In a URL a byte can take three, and servers refuse one of 8 kB.
_KEPT = "kept-"  # The start of the name of a conversation that is too long for its link.


def earlier_turns(place: Place = "steer") -> Turns:
    """Return the conversation.

    If the open study's examples were put to the model after some turns, it starts as those.
    """
    study = open_study.current()
    initial = tuple(study.recipe.chat.earlier) if study and study.recipe.chat else ()
    if place != "steer":
        return _by_place().get(_place_key(place), initial)
    in_link = view.current().steer_page.earlier
    if in_link is None:
        return initial
    if in_link.startswith(_KEPT):
        return _long_conversations().get(in_link, ())
    try:
        return msgspec.json.decode(in_link, type=tuple[tuple[str, str], ...])
    except msgspec.DecodeError:
        return initial  # A link's value that makes no sense is ignored.


def _set_turns(place: Place, turns: Turns) -> None:
    if place != "steer":
        _by_place()[_place_key(place)] = turns
        return
    state = view.current().steer_page
    state.earlier = None
    if turns == earlier_turns():
        return
    encoded = msgspec.json.encode([list(map(encodable, turn)) for turn in turns])
    if len(encoded) <= _MAX_LINK_BYTES:
        state.earlier = encoded.decode()
    else:
        state.earlier = _KEPT + fingerprint(encoded.decode())
        _long_conversations()[state.earlier] = turns


def _by_place() -> dict[str, Turns]:
    return visitor.setdefault("turns", {})


def _place_key(place: Place) -> str:
    study = open_study.current()
    return f"{place} {study.id}" if study and study.recipe.chat else place


def _long_conversations() -> dict[str, Turns]:
    return visitor.setdefault_questions("long conversations", {})


def show_turns(place: Place = "steer") -> None:
    """Draw the conversation so far, with buttons that remove its last turn or all of them."""
    turns = earlier_turns(place)
    is_kept = place == "steer" and (view.current().steer_page.earlier or "").startswith(_KEPT)
    if not turns:
        if is_kept:
            text.notice("This link's earlier turns were too long for it, and are left out.")
        return

    def take_back() -> None:
        _set_turns(place, turns[:-1])
        question, _ = turns[-1]
        if place == "steer":
            view.current().question.text = question  # Put it back in the question box.

    with st.container(border=True, gap="xsmall"):
        for question, answer in turns:
            st.html(
                f"{text.strong('You')} {text.escape(question)}<br>"
                f"{text.strong('Model')} {text.escape(answer)}"
            )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Take back the last turn", on_click=take_back)
            st.button("Start again", on_click=_set_turns, args=(place, ()))
            if is_kept:
                text.caption("These turns are too long for a link, so only this browser has them.")


def editor(place: Place) -> None:
    """Draw the conversation, and a form that adds a turn to it."""

    def add_turn() -> None:
        question = st.session_state[_QUESTION_BOX].strip()
        answer = st.session_state[_ANSWER_BOX].strip()
        if question and answer:
            _set_turns(place, (*earlier_turns(place), (question, answer)))
            st.session_state[_QUESTION_BOX] = ""
            st.session_state[_ANSWER_BOX] = ""

    show_turns(place)
    with st.form("turn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        for label in (_QUESTION_BOX, _ANSWER_BOX):
            st.text_input(label, key=label, max_chars=limits.QUESTION_CHARACTERS)
        st.form_submit_button("Add this turn", on_click=add_turn)


def reply_button(question: str, answer: str, column_index: int) -> None:
    """Draw a button that makes this answer a turn of the Steer page's conversation."""
    turns = (*earlier_turns(), (question, answer))

    def continue_from_answer() -> None:
        _set_turns("steer", turns)
        view.current().question.text = ""

    if answer:
        st.button(
            "Reply", type="tertiary", key=f"reply {column_index}", on_click=continue_from_answer
        )
