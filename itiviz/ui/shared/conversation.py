"""The turns that come before a question. Steer, the protocol and Home's form each have theirs."""

from typing import Literal

import streamlit as st

from itiviz.core import limits
from itiviz.models.causal.texts import Turns
from itiviz.ui.shared import shell, text, view, visitor

Place = Literal["steer", "protocol", "build"]


def _turns(place: Place) -> list[tuple[str, str]]:
    """While a study that was read in a chat is open, they start as that chat's."""
    study = shell.current_study()
    if study and (chat := study.recipe.chat):
        return visitor.kept(f"turns {place} {study.id}", list(chat.earlier))
    return visitor.kept(f"turns {place}", list[tuple[str, str]]())


def earlier(place: Place = "steer") -> Turns:
    return tuple(_turns(place))


def so_far(place: Place = "steer") -> None:
    def take_back() -> None:
        question = turns.pop()[0] if turns else None
        if question and place == "steer":
            view.current().question = question

    if not (turns := _turns(place)):
        return
    with st.container(border=True):
        for pair in turns:
            lines = zip(("You", "Model"), pair, strict=True)
            st.html("<br>".join(f"{text.strong(who)} {text.escape(said)}" for who, said in lines))
        with st.container(horizontal=True):
            st.button("Take back the last turn", on_click=take_back)
            st.button("Start again", on_click=turns.clear)


def editor(place: Place) -> None:
    def add() -> None:
        question, answer = (st.session_state[name].strip() for name in names)
        if question and answer:
            _turns(place).append((question, answer))
            st.session_state.update(dict.fromkeys(names, ""))

    so_far(place)
    names = ("An earlier question", "Its answer")
    with st.form("turn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names:
            st.text_input(name, key=name, max_chars=limits.QUESTION_CHARACTERS)
        st.form_submit_button("Add this turn", on_click=add)


def offer(question: str, answer: str, number: int) -> None:
    def carry_on() -> None:
        _turns("steer").append((question, answer))
        view.current().question = ""

    if answer:
        st.button("Reply to this", key=f"reply {number}", on_click=carry_on)
