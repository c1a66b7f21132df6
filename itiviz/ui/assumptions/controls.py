"""The Assumptions page's controls: one question or a file, the evidence, and the settings.

A `Method` is a way of checking a question, made of steps: "decompose" lists its assumptions, and
"retrieve" searches the evidence. `view.current()` holds the visitor's choices, and `bind` ties a
widget to one of their fields.
"""

import streamlit as st

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.ui.assumptions import documents, evidence, methods
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import text, view, widgets
from itiviz.ui.shared.views.checking import AssumptionsView
from itiviz.ui.shared.widgets import bind

_MODES = {"one": "One question", "file": "A file of questions"}


def mode_buttons() -> str:
    """Draw the choice between one question and a file, and return "one" or "file"."""
    state = view.current().assumptions
    with st.container(key="mode-switch"):
        widgets.button_row("What to check", bind(state, "mode"), _MODES, show_label=False)
    return state.mode


def method_and_evidence() -> tuple[Method, ChosenEvidence | None]:
    """Draw the choice of evidence and method, and return both.

    The evidence is None if the visitor's documents are the only source and none can be read.
    """
    # However many elements this has, what follows it keeps its place, and so is not drawn afresh.
    with st.container(gap="xsmall"):
        return _draw_controls()


def _draw_controls() -> tuple[Method, ChosenEvidence | None]:
    """Draw a row of buttons, the list of documents, and a line that says what is in use."""
    state = view.current().assumptions
    if state.method not in METHODS:
        message = f"There is no method {state.method[:40]!r}. This is the default one."
        text.notice(message, "warning")
        state.method = AssumptionsView.method  # The dataclass's default.
    with st.container(horizontal=True, vertical_alignment="center"):
        source_names = evidence.source_buttons(has_documents=documents.has_any())
        documents.add_button()
        with st.popover("Settings", icon=":material/tune:"):
            _method_settings()
    document_paths = documents.show_list()

    method = methods.configured(state.method)
    sources: ChosenEvidence = (*source_names, *document_paths)
    if documents.has_any() and not sources:
        text.notice("None of your documents can be read, so nothing is checked.", "error")
        return method, None
    if method.has_step("retrieve"):
        with st.container(horizontal=True, vertical_alignment="center"):
            evidence.show_summary(sources)
            if "wikipedia" in source_names:
                evidence.contact_box()
    methods.show_changed_settings("method", "caution")
    return method, sources


def _method_settings() -> None:
    state = view.current().assumptions
    spec = METHODS[state.method]
    labels = {name: methods.method_label(name) for name in METHODS}
    arguments = bind(state, "method").for_select(labels)
    st.selectbox("Method", help=spec.description, width=460, **arguments)
    methods.training_controls([state.method], has_second_opinion=spec.has_step("decompose"))
    methods.model_controls()
