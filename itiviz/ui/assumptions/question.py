"""The Assumptions page's pieces for one question."""

from contextlib import closing
from functools import partial

import streamlit as st

from itiviz.assumptions import pipeline
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.explanations import describe_probe_accuracy
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.backend import checking
from itiviz.backend.jobs import Status
from itiviz.core import limits, settings
from itiviz.core.errors import ItivizError
from itiviz.ui.assumptions import cards, documents, evidence, methods, second_opinion
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import demo, progress, questions, text, view, widgets

_TRAINING = "training"
_ROWS_A_MINUTE = 130
_UNPREPARED = "This demo lacks the checker's models. Its host can run `itiviz prepare`."
_TRUST = (
    "Verdicts come from a model reading the quoted sentences, and it makes mistakes: read the "
    "evidence. Unverified means that the evidence did not settle it. If an assumption is missing "
    "or badly put, edit the list."
)


def controls() -> tuple[Method, ChosenEvidence | None]:
    """The evidence is None where it would be the visitor's documents, and none can be read."""
    state = view.current()
    if state.method not in METHODS:
        text.notice(
            f"There is no method {state.method[:40]!r}. This is the default one.", "warning"
        )
        state.method = view.View.method
    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = evidence.picker(has_documents=documents.has_any())
        documents.adder()
        with st.popover("Settings", icon=":material/tune:"):
            _settings()
    own = documents.listing()
    if "wikipedia" in named and not demo.on():
        evidence.contact_box()
    methods.summary("method", "caution")
    method = methods.chosen(state.method)
    sources: ChosenEvidence = (*named, *own)
    if documents.has_any() and not sources:
        text.notice("None of your documents can be read, so nothing is checked.", "error")
        return method, None
    if method.has_step("retrieve"):
        evidence.summary(sources)
    return method, sources


def _settings() -> None:
    name = view.current().method
    offered = {each: each for each in demo.offered("method", METHODS)}
    st.selectbox(
        "Method", help=METHODS[name].description, width=460, **widgets.one_of("method", offered)
    )
    methods.training([name], shows_heads=METHODS[name].has_step("decompose") and not demo.on())
    if not demo.on():
        methods.options()


def breakdown(question: str, method: Method, sources: ChosenEvidence | None) -> None:
    """What a method still needs is offered below its results."""
    if sources is None:
        return
    results = st.container()
    if ready := made_ready(method):
        with results:
            _results(question, ready, sources)


def _reply_box(method: Method) -> str:
    """A reply that cannot be checked says why, and the question is checked without it."""
    state = view.current()
    with st.expander("Check another bot's answer to it", expanded=bool(state.reply)):
        label = "Paste its answer, and press Ctrl+Enter. Each claim gets a verdict."
        st.text_area(label, **widgets.bound("reply"))
        try:
            if demo.on() and state.reply.strip():  # A long one would hold up other visitors.
                limits.checked_question(state.reply, "reply")
            return pipeline.clean_reply(method, state.reply)
        except ItivizError as error:
            text.notice(f"{error} The question is checked without it.", "warning")
            return ""


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _results(question: str, method: Method, sources: ChosenEvidence) -> None:
    if not question:
        text.notice(
            "Type a question or pick an example. It is split into what it takes for granted, and "
            "each part is checked against the evidence. The first check waits for the models, and "
            "later ones take seconds."
        )
        return
    if questions.is_held_back(question):
        return
    atomic, edits = method.has_step("decompose"), view.current().edits
    edited = _lines(edits) if atomic and edits else None
    if edited:
        text.caption("These are your own assumptions. The link to this page keeps them.")
    area = st.empty()
    reply = _reply_box(method) if atomic else ""

    def report(stage: str, done: int, total: int) -> None:
        area.html(text.small(progress.describe(Status(stage, done, total))))

    request = (question, method, sources, edited, reply)
    last_request, last, writer, trust = st.session_state.get("breakdown", (None, None, "", ""))
    if request != last_request:
        area.html(cards.breakdown(Breakdown(limits.checked_question(question))))
        try:
            # The question may be about documents that have just been removed.
            checker = checking.checker(method, sources, progress=report, is_private=True)
            writer = settings.short_name(str(checker.method.model))
            trust = describe_probe_accuracy(checker.probes, method.caution)
            with closing(checking.stream_check(question, checker, edited, reply)) as stream:
                for last in stream:
                    area.html(cards.breakdown(last, writer))
        except ItivizError as error:
            unready = demo.on() and isinstance(error.__cause__, OSError)
            area.html(text.notice_html(_UNPREPARED if unready else str(error), "error"))
            _actions(question, edited or [], atomic=edited is not None)
            return
        st.session_state["breakdown"] = (request, last, writer, trust)
    area.html(cards.breakdown(last, writer))
    listed = [each.text for each in last.assumed]
    _actions(question, edited or listed, atomic=atomic)
    warning = (
        "" if method.has_step("read_heads") else " With small local models, do not rely on it."
    )
    st.caption(_TRUST if atomic else method.spec.description + warning)
    if trust:
        st.caption(trust)


def _actions(question: str, assumptions: list[str], *, atomic: bool) -> None:
    state = view.current()
    key = f"assumptions {hash((question, *assumptions))}"

    def keep() -> None:
        typed = _lines(st.session_state[key])
        if typed != assumptions:
            state.edits = "\n".join(typed) or "\n"  # An emptied list is an edit too.

    def undo() -> None:
        state.edits = ""

    with st.container(horizontal=True):
        if atomic:
            # A new key makes a new popover, so that it closes once the edit is in.
            editor = st.popover("Edit the assumptions", key=f"editor {key} {bool(state.edits)}")
            with editor, st.form("editing", border=False):
                label = "One statement a line. Change, add or remove any."
                st.text_area(label, "\n".join(assumptions), height=180, width=560, key=key)
                st.form_submit_button("Check these", type="primary", on_click=keep)
        st.button("Check again", on_click=st.session_state.pop, args=("breakdown", None))
        if atomic and state.edits:
            st.button("Undo my edits", on_click=undo)


def made_ready(method: Method) -> Method | None:
    """None if the method needs training first, which the page then offers."""
    if method.has_step("classify"):
        return method if _is_trained(method) else None
    return second_opinion.with_heads_if_ready(method)


def _is_trained(method: Method) -> bool:
    if progress.running(_TRAINING):
        return False
    progress.ended(_TRAINING, method, "The last training was stopped.")
    if not method.train:
        text.notice("Choose the premise sets to train on, under Settings.")
        return False
    sets = supervised.training_sets(method.train)
    if (accuracy := supervised.held_out_accuracy(sets, method.preset, method.encoder)) is not None:
        st.caption(
            f"Its best epoch was right on {accuracy:.0%} of the tenth held out from training."
        )
        return True

    minutes = max(1, round(sum(len(each.rows) for each in sets) / _ROWS_A_MINUTE))
    text.notice(
        f"This classifier is not trained yet. By default that takes about {minutes} min on 2 cores."
    )
    work = partial(checking.checker, method, "none", "")
    if st.button("Train it", type="primary"):
        progress.redraw(
            progress.begin(_TRAINING, "Training the classifier", work, method, yields=False)
        )
    return False
