"""The visitor's own documents, which are searched as evidence: adding, listing and removing them.

They are saved on the server under this browser's id, so they outlive a reload and are in no link.

The evidence is what a question's assumptions are checked against. Each document is an `Upload`.
"""

from pathlib import Path

import streamlit as st

from itiviz.backend import removal
from itiviz.data.structure.reading import SUFFIXES
from itiviz.data.uploads import Upload
from itiviz.ui.assumptions import removing, viewer
from itiviz.ui.shared import files, permissions, text, view, visitor

_ADDITION_COUNT = "documents added"  # The `session_state` key of how often this tab has added any.


def _documents_by_name() -> dict[str, Upload]:
    return {document.name: document for document in viewer.own_documents()}


def has_any() -> bool:
    """Return whether the visitor has a document, readable or not."""
    return bool(_documents_by_name())


def _save(name: str, content: bytes, replacing: str = "") -> None:
    # This is in `removal` because it deletes any document that the new one replaces.
    removal.add_document(visitor.identity(), name, content, replacing)


def add_button() -> None:
    """Draw a popover in which files are uploaded or a text is pasted, if this visitor may."""
    if not permissions.current().can_use_files:
        return
    # Each addition changes the keys, which empties the upload box and closes the popover.
    key = f"documents {st.session_state.get(_ADDITION_COUNT, 0)}"

    def add_files() -> None:
        st.session_state[_ADDITION_COUNT] = st.session_state.get(_ADDITION_COUNT, 0) + 1
        for file in st.session_state[key]:
            _save(file.name, file.getvalue())

    def add_pasted_text() -> None:
        if pasted := st.session_state["pasted"].strip():
            _save(_name_for_pasted_text(), pasted.encode(errors="replace"))
        add_files()  # This also closes the popover.

    with st.popover("Your own documents", key=f"adding {key}"):
        st.file_uploader(
            "PDF, Word, PowerPoint, OpenDocument, HTML, Markdown, text or tables. "
            "One of the same name is replaced.",
            list(SUFFIXES),
            accept_multiple_files=True,
            key=key,
            on_change=text.showing_errors(add_files),
        )
        with st.form("pasting", clear_on_submit=True, border=False):
            st.text_area("Pasted text", key="pasted")
            on_click = text.showing_errors(add_pasted_text)
            st.form_submit_button("Add to the evidence", on_click=on_click)


def _name_for_pasted_text() -> str:
    taken = _documents_by_name()
    number = 1
    while f"Pasted text {number}.txt" in taken:
        number += 1
    return f"Pasted text {number}.txt"


def show_list() -> list[Path]:
    """List the documents, with the reason why any cannot be read. Return the others' paths."""
    documents = _documents_by_name()
    if not documents:
        return []
    readable_paths = []
    unreadable_names = []
    has_question = bool(view.current().question.text)
    with st.expander(f"Your documents ({len(documents)})", expanded=not has_question):
        for name, document in documents.items():
            if path := _document_row(document):
                readable_paths.append(Path(path))
            else:
                unreadable_names.append(name)
        st.caption("They stay on this machine, for this browser, until you remove them.")
    if unreadable_names:
        names = ", ".join(unreadable_names)
        text.notice(f"Not searched: {names}. The list above says why.", "warning")
    return readable_paths


def _document_row(document: Upload) -> str | None:
    """Draw one document with its buttons, and return its path if it can be read."""
    key = f"replace {document.key}"

    def replace() -> None:
        if file := st.session_state[key]:
            _save(file.name, file.getvalue(), replacing=document.name)

    def remove() -> None:
        removal.remove_documents([document])

    with st.container(horizontal=True, vertical_alignment="center", key=f"document {document.key}"):
        with st.container(), st.spinner("Reading…"):
            # `review` previews the file, and for a table asks which column holds what. The path
            # that it returns stands for the file with that choice, as `readable` does for the saved
            # choice.
            path = files.review(str(document.readable), ["documents"], show_rows=False)
            if path:
                document.read_as(Path(path))  # Saves a table's choice of columns.
        if path:
            st.button(
                "Open",
                key=f"open {document.key}",
                help="See it as it was read.",
                type="tertiary",
                on_click=viewer.open_upload,
                args=(document,),
            )
        with st.popover("Replace", type="tertiary", key=f"ask {document.key}"):
            removing.warn_of_saved_checks(document)
            on_change = text.showing_errors(replace)
            st.file_uploader("Its new version", list(SUFFIXES), key=key, on_change=on_change)
        removing.remove_button(document, remove)
    return path
