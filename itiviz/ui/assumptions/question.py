"""The Assumptions page's controls, and its mode for one question.

Checking a question yields a growing *breakdown*: the statements that the question takes for
granted, each with its evidence and verdict, and then an answer. The page redraws it at every step.
The last finished breakdown is remembered, so that a rerun of the page does not check again.

A verdict is true, false or unverified. A `Method` is a way of checking, made of steps: "decompose"
lists the assumptions, "retrieve" searches the evidence, and "read_heads" asks probes (linear
classifiers) on the model's attention heads. `view.current()` holds the visitor's choices, and
`bind` ties a widget to one of their fields.
"""

from contextlib import closing
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.assumptions import pipeline
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.explanations import describe_probe_accuracy
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.backend import checking
from itiviz.backend.jobs import Status
from itiviz.core import limits, settings
from itiviz.core.errors import ItivizError
from itiviz.ui.assumptions import cards, documents, evidence, methods, readiness, viewer
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import permissions, progress, questions, text, view
from itiviz.ui.shared.views.checking import AssumptionsView
from itiviz.ui.shared.widgets import bind

_LAST_CHECK = "breakdown"  # A `session_state` key.
# A demo is the app's public mode, in which visitors cannot download models.
_DEMO_LACKS_MODELS = "This demo lacks the checker's models. Its host can run `itiviz prepare`."
_ABOUT_VERDICTS = (
    "Verdicts come from a model reading the quoted sentences, and it makes mistakes: read the "
    "evidence. Unverified means that the evidence did not settle it. If an assumption is missing "
    "or badly put, edit the list."
)


class _CheckRequest(NamedTuple):
    question: str
    method: Method
    sources: ChosenEvidence
    own_assumptions: list[str] | None  # The visitor's list, to check in place of the method's.
    reply: str  # Another bot's answer, to check too.


class _FinishedCheck(NamedTuple):
    request: _CheckRequest
    breakdown: Breakdown
    writer_name: str  # The model that writes the answers.
    about_probes: str  # A caption about the probes' accuracy, or empty.


def controls() -> tuple[Method, ChosenEvidence | None]:
    """Draw the choice of evidence and method, and return both.

    The evidence is None if the visitor's documents are the only source and none can be read.
    """
    state = view.current().assumptions
    if state.method not in METHODS:
        message = f"There is no method {state.method[:40]!r}. This is the default one."
        text.notice(message, "warning")
        state.method = AssumptionsView.method  # The dataclass's default.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source_names = evidence.source_buttons(has_documents=documents.has_any())
        documents.add_button()
        with st.popover("Settings", icon=":material/tune:"):
            _method_settings()
    document_paths = documents.show_list()
    if "wikipedia" in source_names:
        evidence.contact_box()
    methods.show_changed_settings("method", "caution")

    method = methods.configured(state.method)
    sources: ChosenEvidence = (*source_names, *document_paths)
    if documents.has_any() and not sources:
        text.notice("None of your documents can be read, so nothing is checked.", "error")
        return method, None
    if method.has_step("retrieve"):
        evidence.show_summary(sources)
    return method, sources


def _method_settings() -> None:
    state = view.current().assumptions
    spec = METHODS[state.method]
    options = {name: name for name in METHODS}
    arguments = bind(state, "method").for_select(options)
    st.selectbox("Method", help=spec.description, width=460, **arguments)
    methods.training_controls([state.method], has_second_opinion=spec.has_step("decompose"))
    methods.model_controls()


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
            text.notice(
                "Type a question or pick an example. It is split into what it takes for granted, "
                "and each part is checked against the evidence. The first check waits for the "
                "models, and later ones take seconds."
            )
        elif not questions.awaits_confirmation(question):  # One typed on Steer needs a click.
            _show_results(question, ready_method, sources)


def _show_results(question: str, method: Method, sources: ChosenEvidence) -> None:
    """Check the question unless that has just been done. Draw the breakdown and its buttons."""
    decomposes = method.has_step("decompose")
    edits = view.current().question.edits
    own_assumptions = _non_empty_lines(edits) if decomposes and edits else None
    if own_assumptions:
        text.caption("These are your own assumptions. The link to this page keeps them.")
    area = st.empty()
    reply = _reply_box(method) if decomposes else ""

    request = _CheckRequest(question, method, sources, own_assumptions, reply)
    check: _FinishedCheck | None = st.session_state.get(_LAST_CHECK)
    if check is None or check.request != request:
        area.html(cards.breakdown_html(Breakdown(limits.checked_question(question))))
        try:
            check = _stream_check(request, area)
        except ItivizError as error:
            area.html(text.notice_html(_error_message(error), "error"))
            _action_buttons(question, own_assumptions or [], can_edit=own_assumptions is not None)
            return
        st.session_state[_LAST_CHECK] = check

    viewer.offer(check.breakdown, check.breakdown.reply, check.breakdown.unaided_check)
    area.html(cards.breakdown_html(check.breakdown, check.writer_name))
    found_assumptions = [assumption.text for assumption in check.breakdown.assumed]
    _action_buttons(question, own_assumptions or found_assumptions, can_edit=decomposes)
    if decomposes:
        st.caption(_ABOUT_VERDICTS)
    elif method.has_step("read_heads"):
        st.caption(method.spec.description)
    else:
        st.caption(f"{method.spec.description} With small local models, do not rely on it.")
    if check.about_probes:
        st.caption(check.about_probes)


def _stream_check(request: _CheckRequest, area: DeltaGenerator) -> _FinishedCheck:
    """Run the check on the page's own thread, redrawing `area` at each step."""

    def report(stage: str, done: int, total: int) -> None:
        area.html(text.small(progress.describe(Status(stage, done, total))))

    # A checker is the method with its models and evidence ready. `is_private` keeps its model calls
    # out of the disk cache, since the question may be about documents that have just been removed.
    checker = checking.checker(request.method, request.sources, progress=report, is_private=True)
    writer_name = settings.short_name(str(checker.method.model))
    about_probes = describe_probe_accuracy(checker.probes, request.method.caution)
    steps = checking.stream_check(request.question, checker, request.own_assumptions, request.reply)
    with closing(steps):
        for breakdown in steps:
            area.html(cards.breakdown_html(breakdown, writer_name))
    return _FinishedCheck(request, breakdown, writer_name, about_probes)


def _error_message(error: ItivizError) -> str:
    can_download_models = permissions.current().can_configure
    # Loading a model that is not on disk raises OSError while downloads are off.
    if isinstance(error.__cause__, OSError) and not can_download_models:
        return _DEMO_LACKS_MODELS
    return str(error)


def _reply_box(method: Method) -> str:
    """Draw the box for another bot's answer. Return that, or "" if it cannot be checked."""
    state = view.current().question
    with st.expander("Check another bot's answer to it", expanded=bool(state.reply)):
        label = "Paste its answer, and press Ctrl+Enter. Each claim gets a verdict."
        st.text_area(label, **bind(state, "reply").for_input())
        try:
            if state.reply.strip() and not permissions.current().can_check_long_replies:
                limits.checked_question(state.reply, "reply")  # Raises if it is too long.
            return pipeline.clean_reply(method, state.reply)
        except ItivizError as error:
            text.notice(f"{error} The question is checked without it.", "warning")
            return ""


def _non_empty_lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _action_buttons(question: str, assumptions: list[str], *, can_edit: bool) -> None:
    """Draw “Check again”, and with `can_edit` the editor of the assumptions and its undo."""
    state = view.current().question
    key = f"assumptions {hash((question, *assumptions))}"

    def save_edits() -> None:
        typed = _non_empty_lines(st.session_state[key])
        if typed != assumptions:
            # "" means that nothing was edited, so an emptied list is stored as a newline.
            state.edits = "\n".join(typed) or "\n"

    def undo_edits() -> None:
        state.edits = ""

    def forget_last_check() -> None:
        st.session_state.pop(_LAST_CHECK, None)

    with st.container(horizontal=True):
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
