"""The visitor's own documents: adding, listing, replacing and removing them."""

from functools import partial
from itertools import count
from pathlib import Path

import streamlit as st

from itiviz.backend import removal
from itiviz.data import uploads
from itiviz.data.structure.reading import SUFFIXES
from itiviz.data.uploads import Upload
from itiviz.ui.shared import demo, files, text, view, visitor


def _documents() -> dict[str, Upload]:
    """By file name."""
    if demo.on():
        return {}
    return {each.name: each for each in uploads.documents_of(visitor.identity())}


def has_any() -> bool:
    """Whether the visitor has a document, readable or not."""
    return bool(_documents())


def _keep(name: str, content: bytes, replacing: str = "") -> None:
    removal.add_document(visitor.identity(), name, content, replacing)


def adder() -> None:
    # New keys empty the box and close the popover, once the documents are in.
    key = f"documents {st.session_state.get('documents added', 0)}"

    def add() -> None:
        st.session_state["documents added"] = st.session_state.get("documents added", 0) + 1
        for file in st.session_state[key]:
            _keep(file.name, file.getvalue())

    def paste() -> None:
        if pasted := st.session_state["pasted"].strip():
            names = (f"Pasted text {number}.txt" for number in count(1))
            _keep(next(n for n in names if n not in _documents()), pasted.encode(errors="replace"))
        add()

    if demo.on():
        return
    with st.popover("Your own documents", key=f"adding {key}"):
        label = "PDF, Word, HTML, Markdown, text or tables. One of the same name is replaced."
        st.file_uploader(
            label,
            list(SUFFIXES),
            accept_multiple_files=True,
            key=key,
            on_change=text.reporting(add),
        )
        with st.form("pasting", clear_on_submit=True, border=False):
            st.text_area("Pasted text", key="pasted")
            st.form_submit_button("Add to the evidence", on_click=text.reporting(paste))


def listing() -> list[Path]:
    """Returns those that can be read. Any other says why it cannot."""
    documents = _documents()
    if not documents:
        return []
    with st.expander(f"Your documents ({len(documents)})", expanded=not view.current().question):
        found = {name: _row(document) for name, document in documents.items()}
        st.caption("They stay on this machine, for this browser, until you remove them.")
    if unread := [name for name, path in found.items() if not path]:
        text.notice(f"Not searched: {', '.join(unread)}. The list above says why.", "warning")
    return [Path(path) for path in found.values() if path]


def _row(document: Upload) -> str | None:
    key = f"replace {document.key}"

    def replace() -> None:
        if file := st.session_state[key]:
            _keep(file.name, file.getvalue(), replacing=document.name)

    remove = text.reporting(partial(removal.remove_documents, [document]))
    with st.container(horizontal=True, vertical_alignment="center", key=f"document {document.key}"):
        with st.container(), st.spinner("Reading…"):
            readable = files.reviewed(str(document.readable), ["documents"], rows=False)
            if readable:
                document.read_as(Path(readable))
        with st.popover("Replace", type="tertiary", key=f"ask {document.key}"):
            st.file_uploader(
                "Its new version", list(SUFFIXES), key=key, on_change=text.reporting(replace)
            )
        st.button("Remove", key=f"remove {document.key}", type="tertiary", on_click=remove)
    return readable
