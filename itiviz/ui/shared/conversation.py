"""The turns before the Steer page's question. Every answer on the page goes on from them."""

import streamlit as st

from itiviz.models.causal.texts import Turns
from itiviz.ui.shared import text, view, visitor


def _turns() -> list[tuple[str, str]]:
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


def offer(question: str, answer: str, number: int) -> None:
    def carry_on() -> None:
        _turns().append((question, answer))
        view.current().question = ""

    if answer:
        st.button("Reply to this", key=f"reply {number}", on_click=carry_on, type="tertiary")
