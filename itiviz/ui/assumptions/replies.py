"""The two folded sections below a checked question, each about a chatbot's reply to it.

One has what our own language model answers *unaided*, with no evidence and no check. The other has
a reply that the visitor pastes in. A reply is split into *claims*, which get verdicts from the
evidence just as the question's assumptions did. Both take seconds, so neither is worked on until
the visitor asks for it. A `Breakdown` is the result for the question itself.
"""

from contextlib import closing
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.assumptions import pipeline
from itiviz.assumptions.breakdown import Breakdown, CheckedReply
from itiviz.assumptions.methods.method import Method
from itiviz.backend import checking
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.ui.assumptions import verdicts, viewer
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import permissions, text, view
from itiviz.ui.shared.widgets import bind

UNAIDED_SECTION = "unaided"  # The `session_state` key of whether that section is open.


@dataclass
class CheckedQuestion:
    """A question's result, how it was checked, and the replies that have been checked since."""

    breakdown: Breakdown
    method: Method
    sources: ChosenEvidence
    writer_name: str  # The model that answers unaided.
    unaided: CheckedReply | None = None
    pasted: CheckedReply | None = None

    def checker(self) -> pipeline.Checker:
        """Get the method ready again. As for the question, its calls stay out of the disk cache."""
        return checking.checker(self.method, self.sources, is_private=True)


def show(checked: CheckedQuestion) -> None:
    """Draw both sections, and only then fill them, so that the page is whole in the meantime."""
    unaided_section = st.expander(
        "What the model says without the check", key=UNAIDED_SECTION, on_change="rerun"
    )
    if checked.method.has_step("decompose"):
        has_reply = bool(view.current().question.reply)
        with st.expander("Check another bot's answer to it", expanded=has_reply):
            reply = _reply_box(checked.method)
            if reply:
                with text.errors_as_notices():
                    _show_pasted_reply(checked, reply)
    if unaided_section.open:
        with unaided_section, text.errors_as_notices():
            _show_unaided_answer(checked)


def _reply_box(method: Method) -> str:
    """Draw the box for another bot's answer. Return that, or "" if it cannot be checked."""
    state = view.current().question
    label = "Paste its answer, and press Ctrl+Enter. Each claim gets a verdict."
    st.text_area(label, **bind(state, "reply").for_input())
    try:
        if state.reply.strip() and not permissions.current().can_check_long_replies:
            limits.checked_question(state.reply, "reply")  # Raises if it is too long.
        return pipeline.clean_reply(method, state.reply)
    except ItivizError as error:
        text.notice(f"{error} The question is checked without it.", "warning")
        return ""


def _show_pasted_reply(checked: CheckedQuestion, reply: str) -> None:
    area: DeltaGenerator = st.container()
    if checked.pasted is None or checked.pasted.text != reply:
        area = area.empty()
        area.html(text.small("Listing its claims…"))
        checked.pasted = _check_claims(checked, reply, area, show_text=False)
    viewer.offer(checked.breakdown, checked.pasted)
    area.html(verdicts.reply_html(checked.pasted, is_done=True, show_text=False))


def _show_unaided_answer(checked: CheckedQuestion) -> None:
    text.caption(f"{checked.writer_name} answers from memory, with no sources.")
    has_claims_checked = checked.method.has_step("decompose")
    area: DeltaGenerator = st.container()
    if checked.unaided is None:
        area = area.empty()
        answer = _write_unaided_answer(checked, area)
        if has_claims_checked and answer:
            checked.unaided = _check_claims(checked, answer, area, show_text=True)
        else:
            checked.unaided = CheckedReply(answer or "The model wrote nothing.")
    viewer.offer(checked.breakdown, checked.unaided)
    area.html(verdicts.reply_html(checked.unaided, is_done=has_claims_checked))


def _write_unaided_answer(checked: CheckedQuestion, area: DeltaGenerator) -> str:
    area.html(text.small("Writing…"))
    answer = ""
    steps = checking.stream_unaided_answer(checked.breakdown.question, checked.checker())
    with closing(steps):
        for answer in steps:
            area.html(verdicts.reply_html(CheckedReply(answer), is_done=False))
    return answer


def _check_claims(
    checked: CheckedQuestion, reply: str, area: DeltaGenerator, *, show_text: bool
) -> CheckedReply:
    """Give each of a reply's claims its verdict, redrawing `area` after each."""
    steps = checking.stream_reply_check(checked.breakdown, checked.checker(), reply)
    with closing(steps):
        for result in steps:
            area.html(verdicts.reply_html(result, is_done=False, show_text=show_text))
    return result
