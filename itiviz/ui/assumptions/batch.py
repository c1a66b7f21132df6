"""The Assumptions page's pieces for a file of questions."""

from functools import partial
from pathlib import Path

import streamlit as st

import itiviz
from itiviz.assumptions.batch import check_lengths, table_row
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data import uploads
from itiviz.data.files.tables import ColumnsError
from itiviz.data.files.writing import to_csv
from itiviz.data.questions import SUFFIXES, read_questions
from itiviz.ui.assumptions import cards, question
from itiviz.ui.assumptions.evidence import ChosenEvidence
from itiviz.ui.shared import progress, text, view

_SLOT = "batch"
_SHOWN = 3


def upload() -> list[str]:
    file = st.file_uploader(
        "A text file with one question a line, or a table with a column of questions",
        list(SUFFIXES),
        key="questions file",
    )
    try:
        questions = _read(uploads.keep(file.name, file.getvalue())) if file else []
        check_lengths(questions)
    except ItivizError as error:
        text.notice(str(error), "error")
        return []
    if questions:
        st.dataframe({"First questions": questions[:_SHOWN]}, hide_index=True)
    return questions


def _read(path: Path) -> list[str]:
    try:
        return read_questions(path)
    except ColumnsError as error:
        if not error.found:
            raise
        column = st.selectbox("Which column holds the questions?", error.found, None, width=320)
        st.caption("These are the names in its header. Save a list without one as a .txt file.")
        return read_questions(path, {"question": column}) if column else []


def results(questions: list[str], method: Method, sources: ChosenEvidence) -> None:
    """The job's id is in the URL, so its results outlive a reload."""
    state, job = view.current(), jobs.latest(_SLOT)

    def work(ready: Method, report: Progress) -> list[Breakdown]:
        return itiviz.check_many(
            questions, sources.names, text=sources.text, method=ready, progress=report
        )

    def start(ready: Method) -> None:
        state.batch = jobs.start(_SLOT, "A file of questions", partial(work, ready), yields=True).id
        st.session_state["edited"] = True

    if job and job.running:
        progress.watch(job)
        return
    if questions and (ready := question.made_ready(method)):
        count = f"{len(questions):,} question{'s' * (len(questions) > 1)}"
        st.button(f"Check {count}", type="primary", on_click=start, args=(ready,))
    if not job or job.id != state.batch:
        if not questions:
            text.notice("Upload a file. Its questions are checked in the background.")
    elif job.error:
        text.notice(job.error, "error")
    elif job.result:
        _table(job.result)
    else:
        text.notice("Stopped. Checking the file again skips the work that was done.")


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
    st.dataframe(shown, row_height=72, column_config=columns)
    st.download_button("Download the results", to_csv(rows), "checked-questions.csv", "text/csv")
    number = st.selectbox(
        "Look at one", range(len(rows)), format_func=lambda i: f"{i + 1}. {breakdowns[i].question}"
    )
    st.html(cards.breakdown(breakdowns[number]))
