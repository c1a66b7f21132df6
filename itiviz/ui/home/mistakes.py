"""Makes a data set for a study out of a table that has only right answers.

1. The visitor uploads questions with their right answers.
2. A background job has the model answer them, and a judge labels each answer true or false.
3. The visitor corrects the labels in a table.
4. The true and false answers are saved as an upload, which the build form then uses.

A *study* fits classifiers of true against false to a model's attention heads, so it needs false
answers too. The *judge* is a model that compares an answer with the right one. `bind` ties a widget
to a dataclass's field, and `visitor.setdefault` keeps a value for this browser.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from itiviz.backend.mistakes import find_mistakes
from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.data import uploads
from itiviz.data.files import tables
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.steering.judging.mistakes import JudgedAnswer, describe_counts, to_contrast_set
from itiviz.ui.shared import files, progress, text, visitor
from itiviz.ui.shared.widgets import bind

_SLOT = "mistakes"  # The name of this kind of background job, of which one runs at a time.
_SHOWN_NOTICES = 5
_LABEL_OF_WORD = {"true": True, "false": False, "leave out": None}
_WORD_OF_LABEL = {label: word for word, label in _LABEL_OF_WORD.items()}


@dataclass
class _CollectorForm:
    answers_path: str = ""
    system_prompt: str = NEUTRAL_SYSTEM


def collector(model: str) -> str | None:
    """Draw the current step. Return the set's path if “Use this set” has just been pressed."""
    form = visitor.setdefault(_SLOT, _CollectorForm())
    st.caption(
        "The model answers each question a few times, and a judge compares that with your answer. "
        "Its real mistakes become the false answers. It takes several seconds a question."
    )
    label = "A table with the columns question and answer"
    files.uploader(label, bind(form, "answers_path"), tables.SUFFIXES)
    if not form.answers_path or progress.show_if_running(_SLOT):
        return None
    label = "The system prompt that it will run under"
    st.text_input(label, **bind(form, "system_prompt").for_input())

    path = form.answers_path
    system_prompt = form.system_prompt
    request = (path, model, system_prompt)
    progress.show_if_failed(_SLOT, request, "Stopped. Starting again resumes.")
    job = progress.own_job(_SLOT)
    if job and job.about == request and job.result:  # It has finished, for these very inputs.
        _show_notices(job.result.notices)
        answers = _label_editor(job.result.rows, job.id)
        return _offer_set(answers, f"{Path(path).stem}-mistakes")

    def collect(report: Progress) -> object:
        return find_mistakes(path, model or None, system_prompt, progress=report)

    text.caption(Path(path).name)
    if progress.job_button("Collect the model's mistakes"):
        progress.start_and_rerun(_SLOT, Path(path).name, collect, request)
    return None


def _show_notices(notices: list[str]) -> None:
    for notice in notices[:_SHOWN_NOTICES]:
        text.notice(notice, "warning")
    if len(notices) > _SHOWN_NOTICES:
        text.caption(f"More rows that are left out: {len(notices) - _SHOWN_NOTICES:,}.")


def _label_editor(answers: list[JudgedAnswer], job_id: str) -> list[JudgedAnswer]:
    """Draw the answers in an editable table, and return them with the visitor's edits."""
    st.caption("The judge makes mistakes too. Double-click a label or an answer to change it.")
    rows = [answer._asdict() | {"label": _WORD_OF_LABEL[answer.label]} for answer in answers]
    label_column = st.column_config.SelectboxColumn(options=_LABEL_OF_WORD, required=True, width=90)
    edited_rows = st.data_editor(
        rows,
        key=f"mistakes {job_id}",
        column_order=("label", "question", "answer", "source"),
        disabled=("question", "source"),
        column_config={
            "label": label_column,
            "answer": st.column_config.TextColumn(required=True, width=480),
        },
    )
    edited_answers = []
    for row in edited_rows:
        fields: dict[str, Any] = row | {"label": _LABEL_OF_WORD[row["label"]]}
        edited_answers.append(JudgedAnswer(**fields))
    return edited_answers


def _offer_set(answers: list[JudgedAnswer], name: str) -> str | None:
    """Draw the buttons that use and download the set. Return its path if it is to be used."""
    text.notice(describe_counts(answers))
    # A contrast set is a table of questions with true and false answers.
    records = to_contrast_set(answers)
    if not records:
        return None
    questions = {record["question"] for record in records}
    if len(questions) < limits.MIN_QUESTIONS:
        text.notice(f"A study needs {limits.MIN_QUESTIONS} such questions.", "warning")
    with st.container(horizontal=True):
        use_pressed = st.button("Use this set")
        st.download_button("Download it", to_csv(records), f"{name}.csv", on_click="ignore")
    if not use_pressed:
        return None
    return str(
        uploads.save_upload(f"{name}.json", json.dumps(records).encode(), visitor.identity())
    )
