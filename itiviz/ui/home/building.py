"""The home page's form for building a study."""

from functools import partial
from pathlib import Path
from typing import cast, get_args

import streamlit as st

from itiviz.backend import jobs, workbench
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.dataset import SetKind
from itiviz.data.files import tables
from itiviz.probing.study.study import Study
from itiviz.steering.learning.offsets import learn
from itiviz.steering.learning.shipped import shipped_offsets
from itiviz.ui.shared import files, shell, text, view

_DEFAULT = "Default: SmolLM2-360M-Instruct (1.7B on CUDA)"
_MODELS = (_DEFAULT, settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)
_DATA = dict.fromkeys((*catalog.CONTRAST_NAMES, *catalog.TRAINING_NAMES))


def form() -> None:
    st.subheader("Build a study")
    st.caption(
        "A study reads every attention head of one model on true and false answers, or on sound "
        "and flawed questions, and fits a probe (a linear classifier) to each. The model is "
        "downloaded on first use."
    )
    if shell.running_build():
        st.caption("You can reload or leave this page; the build goes on.")
        return
    outcome = st.container()  # Always there, so that what follows keeps its place and state.
    draft = view.draft()
    left, right = st.columns(2)
    left.selectbox(
        "Model",
        accept_new_options=True,
        help="Pick one, or type a Hugging Face id or a folder. Any causal language model.",
        **view.tucked("model", _MODELS, blank=_DEFAULT, of=draft),
    )
    right.selectbox(
        "Data",
        format_func=uploads.short_name,
        accept_new_options=True,
        help="starter, classroom and truthfulqa hold true and false answers; the others, questions "
        "with and without a false premise. classroom is made for the learned direction. It and the "
        "starter sets are built in and model-written, and the rest are downloaded. Or type a path.",
        **view.tucked("data", _DATA, of=draft),
    )
    with st.expander("Your own file, sample size and seed"):
        _file_options(draft)
    is_file = draft.data not in catalog.NAMES
    source = files.reviewed(draft.data, get_args(SetKind), rows=is_file)
    with outcome:
        _outcome()
    if st.button("Build study", type="primary"):
        if not (view.current().study or view.current().model):
            st.session_state[shell.NEXT_DIRECTION] = "auto"
        start(draft, source.data, cast(SetKind | None, source.content))


def _file_options(draft: view.View) -> None:
    files.uploader(
        "A table of true and false answers or statements, or of flawed and sound questions",
        "data",
        tables.SUFFIXES,
        draft,
        help="Columns such as question, answer, label (1 is true) are read at once. Others you can "
        "map here. Files of TruthfulQA, FalseQA, CREPE and two-choice sets read as they are.",
    )
    left, right = st.columns(2)
    left.number_input(
        "Questions",
        1,
        limits.ROWS,
        placeholder="All",
        help=f"A seeded sample, for a quicker build. At least {limits.MIN_QUESTIONS}.",
        **view.tucked("limit", of=draft),
    )
    right.number_input(
        "Seed",
        0,
        limits.SEED,
        help="Draws the sample and the split.",
        **view.tucked("seed", of=draft),
    )


def start(draft: view.View, data: str, kind: SetKind | None = None) -> None:
    build = partial(
        workbench.build,
        draft.model or None,
        data,
        kind=kind,
        limit=draft.limit,
        seed=draft.seed,
    )

    def work(progress: Progress) -> Study:
        study = build(progress=progress)
        if study.kind == "contrast":
            progress("Choosing α from KL", 0, 0)
            workbench.steer(study)
        if shipped_offsets(study):
            learn(study)
        return study

    title = f"{Path(draft.model).name or 'The default model'} on {Path(draft.data).name}"
    job = jobs.start(shell.BUILD, title, work)
    view.current().job = job.id
    view.write_url()
    job.wait(0.5)  # A saved study or a mistake needs no progress bar.
    st.rerun()


def _outcome() -> None:
    job = st.session_state.get("last build")
    if job and job.error:
        text.notice(job.error, "error")
    elif job and not job.result:
        text.notice("The build was stopped. Building again resumes it.")
