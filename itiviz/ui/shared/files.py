"""Takes a user's file, shows what was read from it, and asks about whatever was unclear.

A table's columns may not be recognised. The user then says what each holds, in the form in
`mapping.py`. That answer is a *mapping*, and a *draft* is one that they are still editing. A
mapping is saved in a small file that points to the table, and this file's path can be used wherever
the table's own path could.

A file's `Content` is "contrast" (true and false answers), "premise" (questions with and without a
false assumption), "quiz" (questions with right answers), "documents" or "questions". The first
three can make a *study*, which probes a model's attention heads. A `Binding` is a widget's value
with the function for its edits.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.data import catalog, documents, previews, uploads
from itiviz.data.files import tables
from itiviz.data.files.labels import LabelError
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.sets import KindError
from itiviz.data.files.tables import ColumnsError
from itiviz.data.poles import PolesError
from itiviz.data.previews import Content, Preview
from itiviz.data.uploads import RemovedUploadError
from itiviz.ui.shared import mapping, permissions, text, visitor
from itiviz.ui.shared.mapping import MappingDraft
from itiviz.ui.shared.widgets import Binding

_MEANINGS_OF_LABEL_1 = {"contrast": "A true answer", "premise": "A question with a false premise"}
_FIXABLE_ON_THE_PAGE = (ColumnsError, LabelError, KindError, PolesError, RemovedUploadError)
_UPLOAD_COUNT = "files taken"  # The `session_state` key of how many files this tab has uploaded.


def uploader(
    label: str, binding: Binding, suffixes: Sequence[str], help: str | None = None
) -> None:
    """Draw an upload box, if this visitor may upload. The saved file's path goes to `binding`.

    Each upload gives the box a new key. That empties it, so it never shows a file not in use.
    """
    if not permissions.current().can_use_files:
        return
    key = f"{binding.name} file {st.session_state.get(_UPLOAD_COUNT, 0)}"

    def save() -> None:
        if file := st.session_state[key]:
            path = uploads.save_upload(file.name, file.getvalue(), visitor.identity())
            binding.on_edit(str(path))
            st.session_state[_UPLOAD_COUNT] = st.session_state.get(_UPLOAD_COUNT, 0) + 1

    st.file_uploader(label, list(suffixes), key=key, on_change=text.showing_errors(save), help=help)


def review(data: str, accepted: Sequence[Content], *, show_rows: bool = True) -> str | None:
    """Draw a preview of a data set, or what is wrong with it, and the form for its columns.

    Args:
        data: A set's name, or a path. A set that has to be downloaded is not previewed.
        accepted: The kinds of content that the page can use.
        show_rows: Whether the preview includes the first rows.

    Returns:
        The name or path under which the data is read just as in the preview, with the user's
        mapping. It is None while the data cannot be read.
    """
    if data in catalog.DOWNLOADS:
        return data
    path = Path(os.path.expanduser(data))
    is_table = data not in catalog.NAMES and path.suffix.lower() in tables.SUFFIXES
    preview_area = st.container()
    draft = None
    problem = None
    can_name_poles = False
    try:
        with explain_system_errors():
            content_hash = _content_hash(path)
            if is_table and content_hash:
                draft = mapping.draft_of(path, content_hash, accepted)
            preview = _preview(data, accepted, draft, content_hash)
            can_name_poles = preview.kind == "contrast"
            if draft and draft.mapping != uploads.mapping_of(path):
                data = str(uploads.mapped(path, draft.mapping))  # Saves the new mapping.
    except ItivizError as error:
        problem = error
    with preview_area:
        if problem:
            _show_problem(problem, path, draft)
        else:
            # Only the form that builds a study accepts more than one kind.
            _show_preview(path.name, preview, is_for_study=len(accepted) > 1, show_rows=show_rows)
    if draft:
        needs_mapping = isinstance(problem, ColumnsError | LabelError)
        mapping.editor(path, draft, accepted, expand=needs_mapping)
        if can_name_poles or draft.mapping.names_poles:
            mapping.poles_editor(draft)
    return None if problem else data


def _content_hash(path: Path) -> str:
    """Hash a file, or the readable files in a folder. A missing path gives an empty string."""
    if not os.path.exists(path):
        return ""
    readable_files, _skipped = documents.readable_under(path)
    return fingerprint(documents.digests(readable_files))


def _preview(
    data: str, accepted: Sequence[Content], draft: MappingDraft | None, content_hash: str
) -> Preview:
    """Read the data with the draft's mapping. Raises ItivizError if the page cannot use it."""
    if draft and draft.layout_title and not draft.is_complete:
        raise ColumnsError("A column is not chosen yet.", ())
    content = accepted[0] if len(accepted) == 1 else None  # None lets the reader detect it.
    mapping_json = msgspec.json.encode(draft.mapping if draft else None)
    preview = _cached_preview(data, content, mapping_json, content_hash)
    if isinstance(preview, ItivizError):
        raise preview.with_traceback(None)  # Or its traceback would grow with every raise.
    if preview.kind not in accepted:
        raise LabelError(f"{preview.summary} Here a set with labels is needed.")
    return preview


@lru_cache(maxsize=256)
def _cached_preview(
    data: str, content: Content | None, mapping_json: bytes, content_hash: str
) -> Preview | ItivizError:
    """Read the data. An error is returned, not raised, so that a slow failure is cached too.

    The mapping comes as JSON to be hashable, and `content_hash` is only part of the cache key.
    """
    try:
        file_mapping = msgspec.json.decode(mapping_json, type=FileMapping | None)
        return previews.preview(data, content, file_mapping)
    except ItivizError as error:
        return error.with_traceback(None)


def _show_problem(problem: ItivizError, path: Path, draft: MappingDraft | None) -> None:
    if isinstance(problem, KindError) and draft:  # It could be a contrast set or a premise set.
        binding = Binding(f"kind {draft.key}", "", lambda kind: draft.update(kind=kind))
        label = "Few questions in this file have both labels. What does label 1 mark?"
        st.radio(label, horizontal=True, **binding.for_select(_MEANINGS_OF_LABEL_1))
    elif isinstance(problem, ColumnsError) and draft and not draft.is_complete:
        text.notice(f"Say which column of {path.name} holds what.")
    elif isinstance(problem, _FIXABLE_ON_THE_PAGE):
        text.notice(str(problem), "warning")
    else:
        text.notice(str(problem), "error")


def _show_preview(name: str, preview: Preview, *, is_for_study: bool, show_rows: bool) -> None:
    text.caption(f"{name}: {preview.summary}")
    # `meaning` says how the labels were understood, which a named data set does not need.
    if preview.meaning and name not in catalog.NAMES:
        text.notice(preview.meaning)
    warnings = preview.study_warnings if is_for_study else preview.warnings
    for warning in warnings:
        text.notice(warning, "warning")
    if show_rows:
        st.dataframe(preview.sample, hide_index=True)
