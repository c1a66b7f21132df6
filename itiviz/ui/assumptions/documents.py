"""The visitor's own documents: adding, listing, replacing and removing them."""

from itertools import count
from pathlib import Path

import streamlit as st

from itiviz.data import uploads
from itiviz.data.structure.reading import SUFFIXES
from itiviz.ui.shared import demo, files, text, view, visitor


def _documents() -> dict[str, Path]:
    """By file name, so that a revised file replaces the old one."""
    return {} if demo.on() else visitor.kept("documents", dict[str, Path]())


def has_any() -> bool:
    """Whether the visitor has a document, readable or not."""
    return bool(_documents())


def _keep(name: str, content: bytes, replacing: str = "") -> None:
    path = uploads.keep(name, content)
    if replacing != path.name:
        _documents().pop(replacing, None)
    _documents()[path.name] = path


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
    if not (documents := _documents().copy()):
        return []
    with st.expander(f"Your documents ({len(documents)})", expanded=not view.current().question):
        found = {name: _row(name, path) for name, path in documents.items()}
    if unread := [name for name, path in found.items() if not path]:
        text.notice(f"Not searched: {', '.join(unread)}. The list above says why.", "warning")
    return [Path(path) for path in found.values() if path]


def _row(name: str, path: Path) -> str | None:
    key = f"replace {path}"

    def replace() -> None:
        if file := st.session_state[key]:
            _keep(file.name, file.getvalue(), replacing=name)

    def remove() -> None:
        _documents().pop(name, None)

    with st.container(horizontal=True, vertical_alignment="center", key=f"document {path}"):
        with st.container(), st.spinner("Reading…"):
            readable = files.reviewed(str(path), ["documents"], rows=False)
        with st.popover("Replace", type="tertiary", key=f"ask {path}"):
            st.file_uploader(
                "Its new version", list(SUFFIXES), key=key, on_change=text.reporting(replace)
            )
        st.button("Remove", key=f"remove {path}", type="tertiary", on_click=remove)
    return readable
