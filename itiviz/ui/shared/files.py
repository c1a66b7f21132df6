"""A user's file: taking it, showing what was read from it, and asking what it does not say."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import msgspec
import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core.errors import ItivizError, explaining_system
from itiviz.data import catalog, documents, previews, uploads
from itiviz.data.files import tables
from itiviz.data.files.labels import LabelError
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.sets import KindError
from itiviz.data.files.tables import ColumnsError
from itiviz.data.previews import Content, Preview
from itiviz.data.uploads import RemovedUploadError
from itiviz.ui.shared import mapping, text, view, visitor, widgets

_KINDS = {"contrast": "A true answer", "premise": "A question with a false premise"}
_ANSWERABLE = (ColumnsError, LabelError, KindError, RemovedUploadError)


def uploader(
    label: str,
    name: str,
    suffixes: Sequence[str],
    of: object = None,
    help: str | None = None,
) -> None:
    """Puts the kept file's path in a field of the view.

    The box empties once its file is taken, so that it never shows one that is not in use.
    """
    key = f"{name} file {st.session_state.get('files taken', 0)}"

    def keep() -> None:
        if file := st.session_state[key]:
            path = uploads.save_upload(file.name, file.getvalue(), visitor.identity())
            setattr(of or view.current(), name, str(path))
            st.session_state["files taken"] = st.session_state.get("files taken", 0) + 1

    st.file_uploader(label, list(suffixes), key=key, on_change=text.reporting(keep), help=help)


@lru_cache(maxsize=256)
def _read(data: str, content: Content | None, mapping: str, digests: str) -> Preview | ItivizError:
    """A refusal is kept too, as finding it again on every rerun can take seconds."""
    try:
        chosen = msgspec.json.decode(mapping, type=FileMapping | None)
        return previews.preview(data, content, chosen)
    except ItivizError as error:
        return error.with_traceback(None)


def reviewed(data: str, contents: Sequence[Content], *, rows: bool = True) -> str | None:
    """Shows what the file holds. Returns the path that reads so, or None while it cannot be read.

    A download waits for the run.
    """
    if data in catalog.DOWNLOADS:
        return data
    path, content = Path(os.path.expanduser(data)), contents[0] if len(contents) == 1 else None
    is_table = data not in catalog.NAMES and path.suffix.lower() in tables.SUFFIXES
    draft, problem, shown = None, None, st.container()
    try:
        with explaining_system():
            digests = (
                fingerprint(documents.digests(documents.readable_under(path)[0]))
                if os.path.exists(path)
                else ""
            )
            draft = mapping.draft_of(path, digests, contents) if is_table and digests else None
            if draft and draft.layout and not mapping.is_complete(draft):
                raise ColumnsError("A column is not chosen yet.", ())
            chosen = msgspec.json.encode(draft and draft.mapping).decode()
            if isinstance(read := _read(data, content, chosen, digests), ItivizError):
                raise read.with_traceback(None)
            preview = read
            if preview.kind not in contents:
                raise LabelError(f"{preview.summary} Here a set with labels is needed.")
            if draft and draft.mapping != uploads.mapping_of(path):
                data = str(uploads.mapped(path, draft.mapping))
    except ItivizError as error:
        problem = error
    with shown:
        if problem:
            _ask(problem, path, draft)
        else:
            _show(path.name, preview, is_for_study=len(contents) > 1, rows=rows)
    if draft:
        mapping.editor(path, draft, contents, is_needed=isinstance(problem, _ANSWERABLE[:2]))
    return None if problem else data


def _ask(problem: ItivizError, path: Path, draft: mapping.Draft | None) -> None:
    if isinstance(problem, KindError) and draft:
        tied = widgets.one_of(f"kind {draft.key}", _KINDS, "", edit=partial(draft.set, "kind"))
        label = "Few questions in this file have both labels. What does label 1 mark?"
        st.radio(label, horizontal=True, **tied)
    elif isinstance(problem, ColumnsError) and draft and not mapping.is_complete(draft):
        text.notice(f"Say which column of {path.name} holds what.")
    else:
        text.notice(str(problem), "warning" if isinstance(problem, _ANSWERABLE) else "error")


def _show(name: str, preview: Preview, *, is_for_study: bool, rows: bool) -> None:
    text.caption(f"{name}: {preview.summary}")
    if preview.meaning and name not in catalog.NAMES:
        text.notice(preview.meaning)
    for warning in preview.for_a_study if is_for_study else preview.warnings:
        text.notice(warning, "warning")
    if rows:
        st.dataframe(preview.sample, hide_index=True)
