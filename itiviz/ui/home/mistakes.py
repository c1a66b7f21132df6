"""From a list of right answers to a contrast set, which the visitor edits before building."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

from itiviz.backend.mistakes import find_mistakes
from itiviz.core import limits
from itiviz.data import uploads
from itiviz.data.files import tables
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.steering.judging.mistakes import JudgedAnswer, describe_counts, to_contrast_set
from itiviz.ui.shared import files, progress, text, visitor, widgets

_SLOT = "mistakes"
_SHOWN_NOTICES = 5
_LABELS = {"true": True, "false": False, "leave out": None}


@dataclass
class _Request:
    answers: str = ""
    system: str = NEUTRAL_SYSTEM


def collector(model: str) -> str | None:
    """The finished set's path, in the run in which the visitor chooses to use it."""
    request = visitor.kept(_SLOT, _Request())
    st.caption(
        "The model answers each question a few times, and a judge compares that with your answer. "
        "Its real mistakes become the false answers. It takes several seconds a question."
    )
    files.uploader(
        "A table with the columns question and answer", "answers", tables.SUFFIXES, request
    )
    if not request.answers or progress.running(_SLOT):
        return None
    st.text_input("The system prompt that it will run under", **widgets.bound("system", of=request))
    name, asked = Path(request.answers).name, (request.answers, model, request.system)
    progress.ended(_SLOT, asked, "Stopped. Starting again resumes.")
    if (job := progress.own(_SLOT)) and job.about == asked and job.result:
        _notices(job.result.notices)
        return _edited(job.result.rows, job.id, Path(name).stem)
    text.caption(name)
    if st.button("Collect the model's mistakes"):
        work = partial(find_mistakes, request.answers, model or None, request.system)
        progress.redraw(progress.begin(_SLOT, name, lambda report: work(progress=report), asked))
    return None


def _notices(notices: list[str]) -> None:
    for notice in notices[:_SHOWN_NOTICES]:
        text.notice(notice, "warning")
    if len(notices) > _SHOWN_NOTICES:
        text.caption(f"More rows that are left out: {len(notices) - _SHOWN_NOTICES:,}.")


def _edited(found: list[JudgedAnswer], key: str, name: str) -> str | None:
    words = {label: word for word, label in _LABELS.items()}
    st.caption("The judge makes mistakes too. Double-click a label or an answer to change it.")
    table = st.data_editor(
        [{**row._asdict(), "label": words[row.label]} for row in found],
        key=f"mistakes {key}",
        column_order=("label", "question", "answer", "source"),
        disabled=("question", "source"),
        column_config={
            "label": st.column_config.SelectboxColumn(options=_LABELS, required=True, width=90),
            "answer": st.column_config.TextColumn(required=True, width=480),
        },
    )
    rows = [JudgedAnswer(**{**row, "label": _LABELS[row["label"]]}) for row in table]
    text.notice(describe_counts(rows))
    if not (records := to_contrast_set(rows)):
        return None
    if len({record["question"] for record in records}) < limits.MIN_QUESTIONS:
        text.notice(f"A study needs {limits.MIN_QUESTIONS} such questions.", "warning")
    with st.container(horizontal=True):
        is_used = st.button("Use this set")
        file = f"{name}-mistakes"
        st.download_button("Download it", to_csv(records), f"{file}.csv", on_click="ignore")
    if not is_used:
        return None
    return str(
        uploads.save_upload(f"{file}.json", json.dumps(records).encode(), visitor.identity())
    )
