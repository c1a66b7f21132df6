"""The Assumptions page's pieces for a file of questions."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import streamlit as st

import itiviz
from itiviz.assumptions.batch import table_row, tally
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.data.files.writing import to_csv
from itiviz.data.questions import SUFFIXES, Listed, read_rows
from itiviz.ui.assumptions import cards, question
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import files, progress, text, view, visitor

_SLOT = "batch"
_CHANGES = ("the file", "the settings", "the evidence")
_Checked = tuple[list[Listed], list[Breakdown]]


class _Request(NamedTuple):
    """An upload's path changes with its content."""

    path: str | None
    method: Method
    sources: ChosenEvidence


@dataclass
class _Chosen:
    listed: str = ""


def upload() -> str | None:
    """The path of the list of questions, once it can be read."""
    chosen = visitor.kept("list of questions", _Chosen())
    label = "A text file with one question a line, or a table with a column of questions"
    files.uploader(label, "listed", SUFFIXES, chosen)
    return files.reviewed(chosen.listed, ["questions"]) if chosen.listed else None


def results(path: str | None, method: Method, sources: ChosenEvidence) -> None:
    """The job's id is in the URL, so its results outlive a reload."""
    state, job = view.current(), progress.own(_SLOT)
    is_busy = progress.running(_SLOT)
    request = _Request(path, method, sources)
    if path and not is_busy and (ready := question.made_ready(method)):
        rows = read_rows(Path(path))
        limits.check_questions(listed := [row.question for row in rows])

        def check(report: Progress) -> _Checked:
            return rows, itiviz.check_many(listed, sources, method=ready, progress=report)

        if st.button(f"Check {len(rows):,} question{'s' * (len(rows) > 1)}", type="primary"):
            if job := progress.begin(_SLOT, f"Checking {Path(path).name}", check, request):
                state.batch = job.id
            progress.redraw(job)
    if job and job.id == state.batch and not job.running:
        current = request if path else request._replace(path=job.about.path)
        progress.ended(_SLOT, current, "Stopped. Checking it again skips what was done.")
        if job.result:
            st.html(text.strong(f"Results for {Path(job.about.path).name}"))
            pairs = zip(_CHANGES, job.about, current, strict=True)
            if changed := " and ".join(name for name, then, now in pairs if then != now):
                outdated = f"These results are from before you changed {changed}. Check again."
                text.notice(outdated, "warning")
            _table(*job.result)
    elif not (path or is_busy):
        text.notice("Upload a file. Its questions are checked in the background.")


def _table(rows: list[Listed], breakdowns: list[Breakdown]) -> None:
    text.notice(tally(breakdowns))
    shown = [
        {
            "Question": each.question,
            "Result": cards.STATUSES[each.status][0],
            "Answer": each.answer or " ".join(each.notices),
        }
        for each in breakdowns
    ]
    widths = {"Question": 280, "Result": 150, "Answer": 500}
    columns = {name: st.column_config.TextColumn(width=width) for name, width in widths.items()}
    st.dataframe(shown, row_height=72, hide_index=True, column_config=columns)
    saved = to_csv([table_row(each, row.cells) for row, each in zip(rows, breakdowns, strict=True)])
    st.download_button("Download the results", saved, "checked-questions.csv", "text/csv")
    number = st.selectbox(
        "Look at one", range(len(rows)), format_func=lambda i: f"{i + 1}. {breakdowns[i].question}"
    )
    st.html(cards.breakdown(breakdowns[number]))
