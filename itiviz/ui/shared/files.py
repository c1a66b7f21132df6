"""What was read from a user's file, and the questions that have to be answered to read it."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import streamlit as st

from itiviz.core.errors import ItivizError
from itiviz.data import catalog, previews, uploads
from itiviz.data.files.schemas import KindError
from itiviz.data.files.tables import ColumnsError, column_name
from itiviz.data.previews import Content, Preview
from itiviz.ui.shared import text, view


class Layout(NamedTuple):
    title: str
    columns: tuple[str, ...]
    content: Content


class FileChoice(NamedTuple):
    """How to read the file. `data` is the path of a mapped copy, if it needs one."""

    data: str
    content: Content | None


_LAYOUTS = (
    Layout("A question, an answer and a label", ("question", "answer", "label"), "contrast"),
    Layout(
        "A question, a true and a false answer",
        ("question", "true_answer", "false_answer"),
        "contrast",
    ),
    Layout("A statement and a label", ("statement", "label"), "contrast"),
    Layout("A question, labelled 1 for a false premise", ("question", "label"), "premise"),
    Layout("A flawed question and its sound twin", ("flawed", "sound"), "premise"),
    Layout("A document", ("text",), "documents"),
)
_KINDS: dict[Content, str] = {
    "contrast": "A true answer",
    "premise": "A question with a false premise",
}


@lru_cache(maxsize=8)
def _read(source: FileChoice, changed: float) -> Preview:
    return previews.preview(*source)


def _preview(source: FileChoice) -> Preview:
    path = os.path.expanduser(source.data)
    return _read(source, os.path.getmtime(path) if os.path.exists(path) else 0)


def reviewed(data: str, contents: Sequence[Content], *, rows: bool = True) -> FileChoice:
    """Shows what the file holds, or why it cannot be read. A download waits for the run."""
    source = FileChoice(data, contents[0] if len(contents) == 1 else None)
    if data in catalog.DOWNLOADS:
        return source
    try:
        if not (settled := _settled(source, contents)):
            return source
        preview = _preview(source := settled)
        if preview.kind not in contents:
            raise ItivizError(f"{preview.summary} They serve as evidence on the Assumptions page.")
    except ItivizError as error:
        text.notice(str(error), "error")
        return source
    text.caption(f"{os.path.basename(data)}: {preview.summary}")
    for warning in preview.warnings:
        text.notice(warning, "warning")
    if rows:
        st.dataframe(preview.sample, hide_index=True)
    return source


def _settled(source: FileChoice, contents: Sequence[Content]) -> FileChoice | None:
    """None while a question about the file is open."""
    try:
        _preview(source)
    except ColumnsError as error:
        if len(error.found) < 2:
            raise
        return _mapped(source.data, error.found, [x for x in _LAYOUTS if x.content in contents])
    except KindError:
        kind = st.radio(
            "Few questions in this file have both labels. What does label 1 mark?",
            _KINDS,
            None,
            _KINDS.__getitem__,
            key=f"kind {source.data}",
            horizontal=True,
            persist_state="session",
        )
        return FileChoice(source.data, kind) if kind else None
    return source


def _mapped(data: str, found: Sequence[str], layouts: list[Layout]) -> FileChoice | None:
    text.notice(f"Say which column of {os.path.basename(data)} holds what.")
    key = f"{data} {layouts[0].title}"  # One file can be both a set and evidence.
    titled, names, chosen = {x.title: x for x in layouts}, list(map(column_name, found)), {}
    with st.container(horizontal=True):
        title = st.selectbox("Each row has", titled, key=f"rows {key}", persist_state="session")
        for column in (layout := titled[title]).columns:
            true_is_one = column == "label" and layout.content == "contrast"
            chosen[column] = st.selectbox(
                column.replace("_", " ").capitalize() + " (1 is true)" * true_is_one,
                found,
                names.index(column) if column in names else None,
                placeholder="Its column",
                key=f"{column} {key}",
                width=180,
                persist_state="session",
            )
    columns = {ours: theirs for ours, theirs in chosen.items() if theirs}
    return FileChoice(catalog.mapped(data, columns), layout.content) if columns == chosen else None


def uploader(
    label: str,
    name: str,
    suffixes: Sequence[str],
    of: view.View | None = None,
    help: str | None = None,
) -> None:
    """Puts the kept file's path in a field of the view.

    The box empties once its file is taken, so that it never shows one that is not in use.
    """
    key = f"{name} file {st.session_state.get('files taken', 0)}"

    def keep() -> None:
        if file := st.session_state[key]:
            setattr(of or view.current(), name, str(uploads.keep(file.name, file.getvalue())))
            st.session_state["files taken"] = st.session_state.get("files taken", 0) + 1
            st.session_state["edited"] = True

    st.file_uploader(label, list(suffixes), key=key, on_change=text.reporting(keep), help=help)
