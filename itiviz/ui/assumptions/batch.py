"""The Assumptions page's mode for a file of questions.

The visitor uploads a list, and a background job checks each question for false assumptions, with a
`Method` (the way of checking) and some sources of evidence. A `Request` holds all of those. Each
question's result is a *breakdown*: its assumptions, whether each is true, and an answer.

The job saves every finished question in a `Journal` on disk, so a check can be stopped, resumed and
reopened. The journal's *manifest* names the list and its owner: saved checks belong to the browser
that started them. `view.current()` holds the visitor's choices, and `bind` ties a widget to one of
their fields.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.assumptions.batch import table_row
from itiviz.assumptions.methods.method import Method
from itiviz.backend import removal, saved_checks
from itiviz.backend.saved_checks import Request, SavedCheck
from itiviz.cache.checks import Journal
from itiviz.data import uploads
from itiviz.data.files.writing import XLSX_TYPE, to_csv, to_xlsx
from itiviz.data.questions import SUFFIXES, read_rows
from itiviz.data.uploads import Upload
from itiviz.ui.assumptions import controls, findings, readiness, removing
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import files, permissions, progress, text, view, visitor
from itiviz.ui.shared.widgets import bind

_SLOT = "batch"  # The name of this kind of background job, of which one runs at a time.
_LOADED_CHECK = "loaded check"  # A `session_state` key.
_HOW_LONG_SAVED = (
    "A check is saved for this browser until you remove it, or remove or replace a file that it "
    "quotes."
)
_INVITATION = (
    "Upload the questions that people have asked, to see which of them assume something false, "
    "and what they most often get wrong."
)


@dataclass
class _UploadedList:
    path: str = ""


def show() -> None:
    """Draw the visitor's running or saved check. The form for a new one is folded above that."""
    job = progress.own_job(_SLOT)
    if job and job.running and progress.show_if_running(_SLOT):
        text.caption("You can reload or leave this page. The check goes on.")
        return
    form_area = st.container()
    check_id = view.current().assumptions.batch
    progress.show_if_failed(_SLOT, check_id, "Stopped. Resuming skips what was done.")
    check = _choose_check()
    form: DeltaGenerator
    with form_area:
        if check:
            label = "Check another file, or change the evidence"
            form = st.expander(label, key=f"form above {check.request.id}")
        else:
            text.caption(_INVITATION)
            form = form_area.container()
        with form:
            next_request = _form()
    if check:
        _show_check(check, next_request)


def mention_saved_check() -> None:
    """Tell a visitor who is checking single questions where the check of their file is."""
    if not permissions.current().can_use_files:
        return
    checks = saved_checks.owned_by(visitor.identity())
    if checks:
        _, manifest = checks[0]  # The latest.
        name = Path(manifest.source).name
        text.caption(f"Your check of {name} is saved under “A file of questions”.")


def _form() -> Request | None:
    """Draw the upload box, the evidence, the button and a preview. Return what would be checked."""
    uploaded = _upload_box()
    method, sources = controls.method_and_evidence()
    button_area = st.container()
    with button_area:
        is_busy = progress.show_if_running(_SLOT)  # With another visitor's check.
    path = files.review(uploaded.path, ["questions"]) if uploaded.path else None
    _show_stored_lists(uploaded)
    if not path or sources is None or is_busy:
        return None
    ready_method = readiness.require_ready(method)  # It may have to be trained first.
    if ready_method is None:
        return None
    with button_area:
        return _start_button(path, ready_method, sources)


def _upload_box() -> _UploadedList:
    uploaded = visitor.setdefault("list of questions", _UploadedList())
    label = "A text file with one question a line, or a table with a column of questions"

    def use(path: str) -> None:
        uploads.mark_as_question_list(Path(path))
        uploaded.path = path

    files.uploader(label, bind(uploaded, "path", on_edit=use), SUFFIXES)
    return uploaded


def _show_stored_lists(uploaded: _UploadedList) -> None:
    """List the visitor's lists of questions that are on the server, so that each can be removed."""

    def remove(upload: Upload) -> None:
        removal.remove_uploads([upload.path.parent])
        if uploaded.path == str(upload.path):
            uploaded.path = ""

    stored_lists = uploads.question_lists_of(visitor.identity())
    if not stored_lists:
        return
    with st.expander(f"Your lists of questions on this machine ({len(stored_lists)})"):
        for upload in stored_lists:
            with st.container(horizontal=True, vertical_alignment="center", key=upload.key):
                st.html(text.strong(upload.name))
                removing.remove_button(upload, partial(remove, upload))
        st.caption("They stay, for this browser, until you remove them.")


def _start_button(path: str, method: Method, sources: ChosenEvidence) -> Request:
    """Draw the button, and return what it would check."""
    rows = read_rows(Path(path))
    source_names = tuple(str(source) for source in sources)
    request = Request(
        owner=visitor.identity(), file=path, rows=rows, method=method, evidence=source_names
    )
    n_unusable = sum(1 for row in rows if row.problem)
    if n_unusable:
        message = f"Blank or unusable questions, which cannot be checked: {n_unusable:,}."
        text.notice(message, "warning")
    label = "Check 1 question" if len(rows) == 1 else f"Check {len(rows):,} questions"
    if progress.job_button(label, primary=True):
        _start(request)
    return request


def _start(request: Request) -> None:
    work = partial(saved_checks.run, request)
    job = progress.start_job(_SLOT, f"Checking {request.name}", work, request.id)
    if job:
        view.current().assumptions.batch = request.id
    progress.rerun_after_start(job)


def _choose_check() -> SavedCheck | None:
    """Return the check that the link names, or else the visitor's latest.

    If the visitor has several, also draw a box for choosing among them.
    """
    state = view.current().assumptions
    job = progress.own_job(_SLOT)
    titles = {
        journal.id: f"{Path(manifest.source).name}, {text.local_time(manifest.created)}"
        for journal, manifest in saved_checks.owned_by(visitor.identity())
    }
    if state.batch and state.batch not in titles:
        st.session_state.pop(_LOADED_CHECK, None)
        # `about` is the id of the check that the job was started for.
        if job and job.about == state.batch and (job.error or job.stopping):
            return None  # It ended before anything was saved, and the page has said why.
        text.notice(f"The check that was chosen is not saved here. {_HOW_LONG_SAVED}", "warning")
    if not titles:
        return None
    check_id = state.batch if state.batch in titles else next(iter(titles))
    if len(titles) > 1:
        binding = bind(state, "batch", shown=check_id)  # The field itself may be empty.
        st.selectbox("Your saved checks", width=460, **binding.for_select(titles))
    return _load(Journal(check_id))


def _load(journal: Journal) -> SavedCheck | None:
    """Read a check again only after it has changed, since it may have thousands of rows."""
    version = (journal.id, journal.modified())
    check: SavedCheck | None
    loaded_version, check = st.session_state.get(_LOADED_CHECK, (None, None))
    if loaded_version != version:
        check = saved_checks.load(journal)
        st.session_state[_LOADED_CHECK] = (version, check)
    return check


def _show_check(check: SavedCheck, next_request: Request | None) -> None:
    """Draw a check's results, and warn if the page would now ask for something different."""
    request = check.request
    n_done = len(check.breakdowns)
    changes = saved_checks.changes(request, next_request) if next_request else []
    if changes:
        changed = " and ".join(changes)
        text.notice(f"These results are from before you changed {changed}. Check again.", "warning")
    if not check.is_finished:
        stopped = f"It stopped after {n_done:,} of {len(request.rows):,} questions"
        text.notice(f"{request.name} is not finished. {stopped}.", "warning")
    if n_done:
        findings.show_summary(check)
    _action_buttons(check)
    if n_done:
        findings.show_common_mistakes(check)
        findings.show_questions(check)
    text.caption(_HOW_LONG_SAVED)


def _action_buttons(check: SavedCheck) -> None:
    """Draw the buttons that resume, download and remove a check."""
    request = check.request

    def rows() -> list[dict[str, object]]:
        """Put each result beside the cells of the uploaded row. This waits for a click."""
        return [
            table_row(breakdown, request.rows[index].cells)
            for index, breakdown in check.breakdowns.items()
        ]

    def remove() -> None:
        Journal(request.id).remove()
        st.session_state.pop(_LOADED_CHECK, None)
        view.current().assumptions.batch = ""

    with st.container(horizontal=True):
        if not check.is_finished:
            if progress.job_button("Resume", primary=True):
                _start(request)
        elif check.failures and progress.job_button(
            f"Try the {check.failures:,} that failed again"
        ):
            _start(request)
        if check.breakdowns:
            st.download_button(
                "Download for Excel", lambda: to_xlsx(rows()), "checked-questions.xlsx", XLSX_TYPE
            )
            st.download_button(
                "Download as CSV", lambda: to_csv(rows()), "checked-questions.csv", "text/csv"
            )
        with st.popover("Remove this check", type="tertiary", key=f"removing {request.id}"):
            st.button("Delete its results", on_click=remove)
