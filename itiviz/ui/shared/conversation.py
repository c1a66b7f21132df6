"""The turns that come before a question, on Steer and wherever a chat is chosen."""

import streamlit as st

from itiviz.core import limits
from itiviz.models.causal.texts import Turns
from itiviz.ui.shared import shell, text, view, visitor


def _turns() -> list[tuple[str, str]]:
    """A study that was read in a chat has its own, which start as that chat's."""
    study = shell.current_study()
    if study and (chat := study.recipe.chat):
        return visitor.kept(f"conversation {study.id}", list(chat.earlier))
    return visitor.kept("conversation", list[tuple[str, str]]())


def earlier() -> Turns:
    return tuple(_turns())


def so_far() -> None:
    if not (turns := _turns()):
        return
    with st.container(border=True):
        for pair in turns:
            lines = zip(("You", "Model"), pair, strict=True)
            st.html("<br>".join(f"{text.strong(who)} {text.escape(said)}" for who, said in lines))
        with st.container(horizontal=True):
            st.button("Take back the last turn", on_click=_take_back, type="tertiary")
            st.button("Start again", on_click=turns.clear, type="tertiary")


def _take_back() -> None:
    if turns := _turns():
        view.current().question = turns.pop()[0]


def editor() -> None:
    def add() -> None:
        question, answer = (st.session_state[name].strip() for name in names)
        if question and answer:
            _turns().append((question, answer))
            st.session_state.update(dict.fromkeys(names, ""))

    so_far()
    names = ("An earlier question", "Its answer")
    with st.form("turn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names:
            st.text_input(name, key=name, max_chars=limits.QUESTION_CHARACTERS)
        st.form_submit_button("Add this turn", on_click=add)


def offer(question: str, answer: str, number: int) -> None:
    def carry_on() -> None:
        _turns().append((question, answer))
        view.current().question = ""

    if answer:
        st.button("Reply to this", key=f"reply {number}", on_click=carry_on, type="tertiary")
