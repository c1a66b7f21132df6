"""Choosing evidence: named sources, and the visitor's own documents and text."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from itiviz.data import documents, uploads
from itiviz.evidence.table import FOR_CHECKS
from itiviz.ui.shared import demo, text, view, widgets
from itiviz.ui.shared.files import reviewed


@dataclass(frozen=True)
class ChosenEvidence:
    names: tuple[str | Path, ...]
    text: str


def picker() -> ChosenEvidence:
    state = view.current()
    state.evidence = tuple(name for name in state.evidence if name in FOR_CHECKS)
    st.pills(
        "Evidence",
        selection_mode="multi",
        format_func=lambda name: FOR_CHECKS[name].title,
        help=text.explained({each.title: each.about for each in FOR_CHECKS.values()}),
        **widgets.some_of("evidence", FOR_CHECKS),
    )
    files, texts = own(pasting=True)
    return ChosenEvidence((*state.evidence, *files), "\n\n".join(texts))


def own(*, pasting: bool) -> tuple[list[Path], list[str]]:
    """Widgets forget on a page switch, so what is added is kept beside them."""
    files: list[Path] = st.session_state.setdefault("documents", [])
    texts: list[str] = st.session_state.setdefault("texts", []) if pasting else []
    if demo.on():
        return [], []

    def add() -> None:
        kept = (uploads.keep(f.name, f.getvalue()) for f in st.session_state["uploads"])
        files[:] = dict.fromkeys((*files, *kept))
        texts.extend(filter(None, [st.session_state["pasted"].strip()] if pasting else []))

    with st.popover("Your own documents"), st.form("own", clear_on_submit=True, border=False):
        st.file_uploader(
            "Text or Markdown files, or tables with title and text columns",
            list(documents.SUFFIXES),
            accept_multiple_files=True,
            key="uploads",
        )
        if pasting:
            st.text_area("Pasted text", key="pasted")
        st.form_submit_button("Add to the evidence", type="primary", on_click=text.reporting(add))
    return files, texts


def own_summary(*, pasting: bool) -> None:
    files: list[Path] = st.session_state["documents"]
    read = [Path(reviewed(str(file), ["documents"], rows=False) or file) for file in files]
    if read != files:  # Its columns have been mapped.
        files[:] = read
        st.rerun()
    names = [file.name for file in files]
    if names := names + ["pasted text"] * bool(pasting and st.session_state["texts"]):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(text.small(f"Also searching: {', '.join(names)}"), width="content")
            st.button("Forget mine", type="tertiary", on_click=_forget)


def _forget() -> None:
    st.session_state["documents"], st.session_state["texts"] = [], []
