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

from itiviz.assumptions.batch import probability_flawed, table_row, tally
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.misconceptions import misconceptions
from itiviz.backend import removal, saved_checks
from itiviz.backend.saved_checks import Request, SavedCheck
from itiviz.cache.checks import Journal
from itiviz.data import uploads
from itiviz.data.files.writing import XLSX_TYPE, to_csv, to_xlsx
from itiviz.data.questions import SUFFIXES, read_rows
from itiviz.data.uploads import Upload
from itiviz.ui.assumptions import cards, evidence, readiness, removing, viewer
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import files, permissions, progress, text, view, visitor, widgets
from itiviz.ui.shared.widgets import bind

_SLOT = "batch"  # The name of this kind of background job, of which one runs at a time.
_LOADED_CHECK = "loaded check"  # A `session_state` key.
_SORTING_HELP = "The probability that it assumes something false. Click here to sort by it."
_HOW_LONG_SAVED = (
    "A check is saved for this browser until you remove it, or remove or replace a file that it "
    "quotes."
)


@dataclass
class _UploadedList:
    path: str = ""


def mode_buttons() -> str:
    """Draw the choice between one question and a file, and return "one" or "file"."""
    state = view.current().assumptions
    modes = {"one": "One question", "file": "A file of questions"}
    widgets.button_row("Check", bind(state, "mode"), modes)
    if state.mode == "one" and permissions.current().can_use_files:
        _mention_saved_check()
    return state.mode


def _mention_saved_check() -> None:
    checks = saved_checks.owned_by(visitor.identity())
    if checks:
        _, manifest = checks[0]  # The latest.
        name = Path(manifest.source).name
        text.caption(f"Your check of {name} is saved under “A file of questions”.")


def upload_box() -> str | None:
    """Draw the upload box, and return the path of the list of questions once it can be read."""
    uploaded = visitor.setdefault("list of questions", _UploadedList())
    label = "A text file with one question a line, or a table with a column of questions"

    def use(path: str) -> None:
        uploads.mark_as_question_list(Path(path))
        uploaded.path = path

    files.uploader(label, bind(uploaded, "path", on_edit=use), SUFFIXES)
    _show_stored_lists(uploaded)
    if not uploaded.path:
        return None
    return files.review(uploaded.path, ["questions"])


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


def show(path: str | None, method: Method, sources: ChosenEvidence | None) -> None:
    """Draw the button that starts a check, and then the visitor's running or saved one."""
    is_busy = progress.show_if_running(_SLOT)
    job = progress.own_job(_SLOT)
    if job and job.running:
        return
    next_request = None
    if path and sources is not None and not is_busy:
        next_request = _start_button(path, method, sources)
    check_id = view.current().assumptions.batch
    progress.show_if_failed(_SLOT, check_id, "Stopped. Resuming skips what was done.")
    if check := _choose_check():
        _show_check(check, next_request)
    elif not path:
        text.notice("Upload a file. Its questions are checked in the background.")


def _start_button(path: str, method: Method, sources: ChosenEvidence) -> Request | None:
    """Draw the button and return what it would check, or None while the method is not ready."""
    ready_method = readiness.require_ready(method)  # It may have to be trained first.
    if ready_method is None:
        return None
    rows = read_rows(Path(path))
    source_names = tuple(str(source) for source in sources)
    request = Request(
        owner=visitor.identity(), file=path, rows=rows, method=ready_method, evidence=source_names
    )
    n_unusable = sum(1 for row in rows if row.problem)
    if n_unusable:
        text.notice(f"Blank or unusable questions, which get a notice: {n_unusable:,}.", "warning")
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
    st.html(text.strong(f"Results for {request.name}"))
    text.caption(f"Its evidence: {evidence.titles(request.evidence) or 'none'}. {_HOW_LONG_SAVED}")
    changes = saved_checks.changes(request, next_request) if next_request else []
    if changes:
        changed = " and ".join(changes)
        text.notice(f"These results are from before you changed {changed}. Check again.", "warning")
    if not check.is_finished:
        text.notice(f"It stopped after {n_done:,} of {len(request.rows):,} questions.", "warning")
    if n_done:
        text.notice(tally(list(check.breakdowns.values())))
        _show_table(check)
        _show_misconceptions(check)
    _action_buttons(check)
    if n_done:
        _show_one_question(check)


def _show_table(check: SavedCheck) -> None:
    rows = [
        {
            "Question": breakdown.question,
            "Result": cards.STATUS_BADGES[breakdown.status].question_label,
            "Likely flawed": probability_flawed(breakdown),
            "Answer": breakdown.answer or " ".join(breakdown.notices),
        }
        for breakdown in check.breakdowns.values()
    ]
    columns = {
        "Question": st.column_config.TextColumn(width=280),
        "Result": st.column_config.TextColumn(width=150),
        "Likely flawed": st.column_config.ProgressColumn(
            width=130, format="percent", min_value=0, max_value=1, help=_SORTING_HELP
        ),
        "Answer": st.column_config.TextColumn(width=440),
    }
    st.dataframe(rows, row_height=72, hide_index=True, column_config=columns)


def _show_misconceptions(check: SavedCheck) -> None:
    rows = [
        {
            "Questions": len(found.questions),
            "They assume": " ".join(found.assumptions),
            "The sources say": found.sentence,
            "Where": found.citation,
        }
        for found in misconceptions(check.breakdowns.values())
    ]
    if not rows:
        return
    st.html(text.strong("What they most often get wrong"))
    widths = {"They assume": 330, "The sources say": 380, "Where": 200}
    columns = {name: st.column_config.TextColumn(width=width) for name, width in widths.items()}
    st.dataframe(rows, row_height=72, hide_index=True, column_config=columns)


def _show_one_question(check: SavedCheck) -> None:
    titles = {
        index: f"{index + 1}. {breakdown.question}" for index, breakdown in check.breakdowns.items()
    }
    chosen = st.selectbox("Look at one", titles, format_func=lambda index: titles[index])
    viewer.offer(check.breakdowns[chosen])
    st.html(cards.breakdown_html(check.breakdowns[chosen]))


def _action_buttons(check: SavedCheck) -> None:
    """Draw the buttons that resume, download and remove a check."""
    request = check.request
    # Each row of the download has the result beside the cells of the uploaded row.
    rows = [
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
        if rows:
            st.download_button(
                "Download the results", to_csv(rows), "checked-questions.csv", "text/csv"
            )
            st.download_button(
                "Download for Excel", partial(to_xlsx, rows), "checked-questions.xlsx", XLSX_TYPE
            )
        with st.popover("Remove this check", type="tertiary", key=f"removing {request.id}"):
            st.button("Delete its results", on_click=remove)
