"""The Assumptions page's mode for one question.

Checking a question yields a growing *breakdown*: the statements that the question takes for
granted, each with its evidence and verdict, and then an answer. The page redraws it at every step.
The last finished check is remembered, so that a rerun of the page does not check again.

A verdict is true, false or unverified. A `Method` is a way of checking, made of steps: "decompose"
lists the assumptions, and "read_heads" asks probes (linear classifiers) on the model's attention
heads. `view.current()` holds the visitor's choices.
"""

from contextlib import closing
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.explanations import describe_probe_accuracy
from itiviz.assumptions.methods.method import Method
from itiviz.backend import checking
from itiviz.backend.jobs import Status
from itiviz.core import limits, settings
from itiviz.core.errors import ItivizError
from itiviz.figures import colours
from itiviz.ui.assumptions import cards, readiness, replies, viewer
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.assumptions.replies import CheckedQuestion
from itiviz.ui.shared import permissions, progress, questions, text, view

_LAST_CHECK = "breakdown"  # A `session_state` key.
# A demo is the app's public mode, in which visitors cannot download models.
_DEMO_LACKS_MODELS = "This demo lacks the checker's models. Its host can run `itiviz prepare`."
_INVITATION = (
    "A question can take something false for granted, and a chatbot will often play along. Type "
    "one above, or pick an example. Each thing that it assumes is checked against the sources."
)
_ABOUT_VERDICTS = "A model gives these verdicts, and can be wrong. Open a row to read the evidence."


class _CheckRequest(NamedTuple):
    question: str
    method: Method
    sources: ChosenEvidence
    own_assumptions: list[str] | None  # The visitor's list, to check in place of the method's.


class _FinishedCheck(NamedTuple):
    request: _CheckRequest
    result: CheckedQuestion
    about_probes: str  # A caption about the probes' accuracy, or empty.


def show(question: str, method: Method, sources: ChosenEvidence | None) -> None:
    """Check the question and draw the results. Below them, offer any training that is needed."""
    if sources is None:
        return
    results_area = st.container()
    ready_method = readiness.require_ready(method)
    if ready_method is None:
        return
    with results_area:
        if not question:
            invitation = f"<p>{text.escape(_INVITATION)}</p>"
            st.html(cards.card("Does a question assume something false?", colours.TRUE, invitation))
        elif not questions.awaits_confirmation(question):  # One typed on Steer needs a click.
            _show_results(question, ready_method, sources)


def _show_results(question: str, method: Method, sources: ChosenEvidence) -> None:
    """Check the question unless that has just been done. Draw the breakdown and its buttons."""
    decomposes = method.has_step("decompose")
    edits = view.current().question.edits
    own_assumptions = _non_empty_lines(edits) if decomposes and edits else None
    request = _CheckRequest(question, method, sources, own_assumptions)

    check: _FinishedCheck | None = st.session_state.get(_LAST_CHECK)
    if check and check.request == request:
        # A placeholder is not used here, because emptying it would close the rows that are open.
        st.html(cards.breakdown_html(check.result.breakdown))
    else:
        area = st.empty()
        try:
            check = _stream_check(request, area)
        except ItivizError as error:
            area.html(text.notice_html(_error_message(error), "error"))
            _action_buttons(request, own_assumptions or [], can_edit=own_assumptions is not None)
            return
        st.session_state[_LAST_CHECK] = check

    breakdown = check.result.breakdown
    viewer.offer(breakdown)
    found_assumptions = [assumption.text for assumption in breakdown.assumed]
    _action_buttons(request, own_assumptions or found_assumptions, can_edit=decomposes)
    if check.about_probes:
        st.caption(check.about_probes)
    replies.show(check.result)


def _stream_check(request: _CheckRequest, area: DeltaGenerator) -> _FinishedCheck:
    """Run the check on the page's own thread, redrawing `area` at each step."""

    def report(stage: str, done: int, total: int) -> None:
        area.html(text.small(progress.describe(Status(stage, done, total))))

    area.html(cards.breakdown_html(Breakdown(limits.checked_question(request.question))))
    # A checker is the method with its models and evidence ready. `is_private` keeps its model calls
    # out of the disk cache, since the question may be about documents that have just been removed.
    checker = checking.checker(request.method, request.sources, progress=report, is_private=True)
    steps = checking.stream_check(request.question, checker, request.own_assumptions, unaided=False)
    with closing(steps):
        for breakdown in steps:
            area.html(cards.breakdown_html(breakdown))
    writer_name = settings.short_name(str(checker.method.model))
    result = CheckedQuestion(breakdown, request.method, request.sources, writer_name)
    about_probes = describe_probe_accuracy(checker.probes, request.method.caution)
    return _FinishedCheck(request, result, about_probes)


def _error_message(error: ItivizError) -> str:
    can_download_models = permissions.current().can_configure
    # Loading a model that is not on disk raises OSError while downloads are off.
    if isinstance(error.__cause__, OSError) and not can_download_models:
        return _DEMO_LACKS_MODELS
    return str(error)


def _non_empty_lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _describe_method(request: _CheckRequest) -> str:
    method = request.method
    if request.own_assumptions is not None:
        return "These are your own assumptions. The link to this page keeps them."
    if method.has_step("decompose"):
        return _ABOUT_VERDICTS
    if method.has_step("read_heads"):
        return method.spec.description
    return f"{method.spec.description} With small local models, do not rely on it."


def _action_buttons(request: _CheckRequest, assumptions: list[str], *, can_edit: bool) -> None:
    """Draw “Check again”, and with `can_edit` the editor of the assumptions and its undo."""
    state = view.current().question
    key = f"assumptions {hash((request.question, *assumptions))}"

    def save_edits() -> None:
        typed = _non_empty_lines(st.session_state[key])
        if typed != assumptions:
            # "" means that nothing was edited, so an emptied list is stored as a newline.
            state.edits = "\n".join(typed) or "\n"

    def undo_edits() -> None:
        state.edits = ""

    def forget_last_check() -> None:
        st.session_state.pop(_LAST_CHECK, None)

    with st.container(horizontal=True, vertical_alignment="center"):
        if can_edit:
            # A new key makes a new popover, so that it closes once the edit is in.
            editor = st.popover("Edit the assumptions", key=f"editor {key} {bool(state.edits)}")
            with editor, st.form("editing", border=False):
                label = "One statement a line. Change, add or remove any."
                st.text_area(label, "\n".join(assumptions), height=180, width=560, key=key)
                st.form_submit_button("Check these", type="primary", on_click=save_edits)
        st.button("Check again", on_click=forget_last_check)
        if can_edit and state.edits:
            st.button("Undo my edits", on_click=undo_edits)
        st.html(text.small(_describe_method(request)), width="content")
