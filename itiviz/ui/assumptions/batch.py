"""The Assumptions page's pieces for a file of questions."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

import itiviz
from itiviz.assumptions.batch import check_lengths, table_row
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.data.files.writing import to_csv
from itiviz.data.questions import SUFFIXES, read_questions
from itiviz.ui.assumptions import cards, question
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import files, progress, text, view, visitor

_SLOT = "batch"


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
    if path and not is_busy and (ready := question.made_ready(method)):
        check_lengths(listed := read_questions(Path(path)))
        check = partial(itiviz.check_many, listed, sources, method=ready)
        if st.button(f"Check {len(listed):,} question{'s' * (len(listed) > 1)}", type="primary"):
            title = f"Checking {Path(path).name}"
            if job := progress.begin(_SLOT, title, lambda report: check(progress=report), path):
                state.batch = job.id
            progress.redraw(job)
    if job and job.id == state.batch and not job.running:
        progress.ended(_SLOT, path or job.about, "Stopped. Checking it again skips what was done.")
        if job.result:
            st.html(text.strong(f"Results for {Path(job.about).name}"))
            _table(job.result)
    elif not (path or is_busy):
        text.notice("Upload a file. Its questions are checked in the background.")


def _table(breakdowns: list[Breakdown]) -> None:
    rows = list(map(table_row, breakdowns))
    flagged = sum(each.has_false_assumption for each in breakdowns)
    failed = sum(not each.assumptions for each in breakdowns)
    text.notice(
        f"A false assumption was found in {flagged:,} of {len(rows):,} questions."
        + f" {failed:,} could not be checked; see their notices." * bool(failed)
    )
    verdicts = {True: "✗ false assumption", False: "none found", None: "failed"}
    shown = [
        {
            "Question": each.question,
            "Result": verdicts[each.has_false_assumption if each.assumptions else None],
            "Answer": each.answer,
        }
        for each in breakdowns
    ]
    widths = {"Question": 280, "Result": 150, "Answer": 500}
    columns = {name: st.column_config.TextColumn(width=width) for name, width in widths.items()}
    st.dataframe(shown, row_height=72, hide_index=True, column_config=columns)
    st.download_button("Download the results", to_csv(rows), "checked-questions.csv", "text/csv")
    number = st.selectbox(
        "Look at one", range(len(rows)), format_func=lambda i: f"{i + 1}. {breakdowns[i].question}"
    )
    st.html(cards.breakdown(breakdowns[number]))
