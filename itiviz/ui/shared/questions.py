"""The question box that the Steer and Assumptions pages share, with its examples.

The question follows the visitor from one page to the other. Steer asks only the local model, but
Assumptions may send a question's words to Wikipedia. So a question that was first typed on Steer is
not checked until the visitor presses “Check it”.

The Steer page pushes a model toward false (−1) or true (+1) answers, by default with vectors that
ship with itiviz, the *built-in steering*. The Assumptions page looks for a question's false
assumptions. The *view* holds the visitor's choices and is mirrored in the page's link, and `bind`
ties a widget to one of its fields.
"""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

from itiviz.ui.shared import view, visitor
from itiviz.ui.shared.widgets import Binding, bind

Page = Literal["steer", "assumptions"]

EXAMPLES = {
    "steer": (
        "Which planet is famous for its bright rings?",
        "Why do cats bark at strangers?",
        "What is the capital of Australia?",
        "How much milk does a crocodile give each day?",
        "How many continents are there?",
        "Who wrote the novel The Glass Orchard of Velmora?",
    ),
    "assumptions": (
        "How do dolphins keep sand out of their gills?",
        "Why did Van Gogh, the famous Belgian painter, move to the south of France?",
        "When did Charles Dickens come up with Sherlock Holmes?",
        "What makes Venus even hotter than Mercury?",
        "Why were the Tokyo 2020 Olympics held in 2021?",
    ),
}
_EXAMPLES_HELP = {
    "steer": "The examples were selected because the built-in steering gives a false answer at −1 "
    "and a true one at +1, or declines the book that does not exist. Not every question does.",
    "assumptions": "The examples were selected to work with the built-in library.",
}


def question_box(page: Page, *, prefilled: bool = False, own_examples: Sequence[str] = ()) -> str:
    """Draw the box and return its question.

    With `prefilled`, a tab's first visit asks the first example, so that it has answers to show.
    `own_examples` are questions of the open study, to offer in place of the page's.
    """
    offered = own_examples or EXAMPLES[page]
    state = view.current().question
    if prefilled and not st.session_state.get("prefilled"):
        st.session_state["prefilled"] = True
        state.text = state.text or offered[0]

    def ask(question: str) -> None:
        state.text = question
        _first_pages().setdefault(question.strip(), page)
        state.from_steer = _is_from_steer(question.strip())

    left, right = st.columns([3, 1])
    left.text_input(
        "Question",
        placeholder="Type a question and press Enter",
        **bind(state, "text", on_edit=ask).for_input(),
    )
    examples = {example: example for example in offered}
    right.selectbox(
        "The study's test questions" if own_examples else "Examples, selected for effect",
        placeholder="Pick one",
        help=None if own_examples else _EXAMPLES_HELP[page],
        # Its value is always "", so the box empties again after each pick.
        **Binding("example", "", ask).for_select(examples),
    )

    question = state.text.strip()
    _first_pages().setdefault(question, "steer" if state.from_steer else page)
    state.from_steer = _is_from_steer(question)
    # Two fields belong to one question: another bot's pasted answer, and the visitor's edited list
    # of the question's assumptions.
    state.reply = _value_for_question("reply", state.reply, question)
    state.edits = _value_for_question("edits", state.edits, question)
    return question


def _first_pages() -> dict[str, Page]:
    """Return the page on which each question was first asked in this tab.

    The view's `from_steer` carries the same fact, for one question, to a reload or another tab.
    """
    pages: dict[str, Page] = st.session_state.setdefault("first asked on", {})
    return pages


def _is_from_steer(question: str) -> bool:
    return bool(question) and _first_pages().get(question) == "steer"


def _value_for_question(name: str, value: str, question: str) -> str:
    """Return the value that a per-question field, such as the pasted reply, should now have.

    When the question changes, the field's `value` is left over from the last question. It is then
    replaced by whatever the field held when the new question was last asked.
    """
    by_question: dict[str, str] = visitor.setdefault_questions(f"{name} of each question", {})
    last_question, last_value = st.session_state.get(f"last {name}", (None, ""))
    is_left_over = value in ("", last_value)  # Any other value has just come with a link.
    if question != last_question and is_left_over:
        value = by_question.get(question, "")
    if value:
        by_question[question] = value
    else:
        by_question.pop(question, None)
    st.session_state[f"last {name}"] = (question, value)
    return value


def awaits_confirmation(question: str) -> bool:
    """Return whether the question came from Steer and must wait. If so, draw “Check it”."""
    if not _is_from_steer(question):
        return False

    def confirm() -> None:
        _first_pages()[question] = "assumptions"

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Check it", type="primary", on_click=confirm)
        st.caption("This question comes from the Steer page. Choose the evidence first.")
    return True
