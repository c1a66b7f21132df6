"""The Assumptions page's pieces for a file of questions."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

from itiviz.assumptions.batch import table_row, tally
from itiviz.assumptions.methods.method import Method
from itiviz.backend import saved_checks
from itiviz.backend.saved_checks import Request, SavedCheck
from itiviz.cache.checks import Journal
from itiviz.data.files.writing import XLSX_TYPE, to_csv, to_xlsx
from itiviz.data.questions import SUFFIXES, read_rows
from itiviz.ui.assumptions import cards, evidence, question
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import files, progress, text, view, visitor, widgets

_SLOT = "batch"
_LOADED = "loaded check"
_KEPT = "A check is saved for this browser until you remove it, or a document that it quotes."


@dataclass
class _Chosen:
    listed: str = ""


def upload() -> str | None:
    """The path of the list of questions, once it can be read."""
    chosen = visitor.kept("list of questions", _Chosen())
    label = "A text file with one question a line, or a table with a column of questions"
    files.uploader(label, "listed", SUFFIXES, chosen)
    return files.reviewed(chosen.listed, ["questions"]) if chosen.listed else None


def reminder() -> None:
    """For a visitor who is on one question, and has a check of a file."""
    saved = saved_checks.owned_by(visitor.identity())
    if saved:
        name = Path(saved[0][1].source).name
        text.caption(f"Your check of {name} is saved under “A file of questions”.")


def results(path: str | None, method: Method, sources: ChosenEvidence | None) -> None:
    """The button that starts a check, and then the visitor's running or saved one."""
    is_busy, job = progress.running(_SLOT), progress.own(_SLOT)
    if job and job.running:
        return
    asked = None
    if path and sources is not None and not is_busy:
        asked = _offer(path, method, sources)
    progress.ended(_SLOT, view.current().batch, "Stopped. Resuming skips what was done.")
    check = _chosen_check()
    if check:
        _results(check, asked)
    elif not path:
        text.notice("Upload a file. Its questions are checked in the background.")


def _offer(path: str, method: Method, sources: ChosenEvidence) -> Request | None:
    """What the button would check. None while the method is not ready."""
    ready = question.made_ready(method)
    if ready is None:
        return None
    rows = read_rows(Path(path))
    request = Request(visitor.identity(), path, rows, ready, tuple(map(str, sources)))
    bad = sum(bool(row.problem) for row in rows)
    if bad:
        text.notice(f"Blank or unusable questions, which get a notice: {bad:,}.", "warning")
    label = "Check 1 question" if len(rows) == 1 else f"Check {len(rows):,} questions"
    if st.button(label, type="primary"):
        _start(request)
    return request


def _start(request: Request) -> None:
    work = partial(saved_checks.run, request)
    job = progress.begin(_SLOT, f"Checking {request.name}", work, request.id)
    if job:
        view.current().batch = request.id
    progress.redraw(job)


def _chosen_check() -> SavedCheck | None:
    """The one that the link names, or else the visitor's latest."""
    state, job = view.current(), progress.own(_SLOT)
    titles = {
        journal.id: f"{Path(manifest.source).name}, {text.when(manifest.created)}"
        for journal, manifest in saved_checks.owned_by(visitor.identity())
    }
    if state.batch and state.batch not in titles:
        st.session_state.pop(_LOADED, None)
        if job and job.about == state.batch and (job.error or job.stopping):
            return None  # It ended before anything was saved, and the page has said why.
        text.notice(f"The check that was chosen is not saved here. {_KEPT}", "warning")
    if not titles:
        return None
    chosen = state.batch if state.batch in titles else next(iter(titles))
    if len(titles) > 1:
        st.selectbox("Your saved checks", width=460, **widgets.one_of("batch", titles, chosen))
    return _loaded(Journal(chosen))


def _loaded(journal: Journal) -> SavedCheck | None:
    """Read again only after it has changed, since it may have thousands of rows."""
    version = journal.id, journal.modified()
    loaded: tuple[object, SavedCheck | None] = st.session_state.get(_LOADED, (None, None))
    if loaded[0] != version:
        loaded = st.session_state[_LOADED] = version, saved_checks.load(journal)
    return loaded[1]


def _results(check: SavedCheck, asked: Request | None) -> None:
    request, done = check.request, len(check.breakdowns)
    st.html(text.strong(f"Results for {request.name}"))
    text.caption(f"Its evidence: {evidence.titles(request.evidence) or 'none'}. {_KEPT}")
    changes = saved_checks.changes(request, asked) if asked else []
    if changes:
        changed = " and ".join(changes)
        text.notice(f"These results are from before you changed {changed}. Check again.", "warning")
    if not check.is_finished:
        text.notice(f"It stopped after {done:,} of {len(request.rows):,} questions.", "warning")
    if done:
        text.notice(tally(list(check.breakdowns.values())))
        _table(check)
    _actions(check)
    if done:
        titles = {
            place: f"{place + 1}. {each.question}" for place, each in check.breakdowns.items()
        }
        place = st.selectbox("Look at one", titles, format_func=titles.__getitem__)
        st.html(cards.breakdown(check.breakdowns[place]))


def _table(check: SavedCheck) -> None:
    shown = [
        {
            "Question": each.question,
            "Result": cards.STATUSES[each.status][0],
            "Answer": each.answer or " ".join(each.notices),
        }
        for each in check.breakdowns.values()
    ]
    widths = {"Question": 280, "Result": 150, "Answer": 500}
    columns = {name: st.column_config.TextColumn(width=width) for name, width in widths.items()}
    st.dataframe(shown, row_height=72, hide_index=True, column_config=columns)


def _actions(check: SavedCheck) -> None:
    """The buttons that resume, download and remove it."""
    request = check.request
    rows = [table_row(each, request.rows[place].cells) for place, each in check.breakdowns.items()]

    def remove() -> None:
        Journal(request.id).remove()
        st.session_state.pop(_LOADED, None)
        view.current().batch = ""

    with st.container(horizontal=True):
        if not check.is_finished:
            if st.button("Resume", type="primary"):
                _start(request)
        elif check.failures and st.button(f"Try the {check.failures:,} that failed again"):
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
