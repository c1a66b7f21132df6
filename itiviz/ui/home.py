"""The home page's pieces: building a study and managing the saved ones."""

from functools import partial
from pathlib import Path

import streamlit as st

from itiviz.backend import jobs, workbench
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, tables
from itiviz.probing import saved
from itiviz.probing.splits import MIN_QUESTIONS
from itiviz.probing.study import Study
from itiviz.ui import shell, text, view

_DEFAULT = "Default: SmolLM2-360M-Instruct (1.7B on CUDA)"
_MODELS = (_DEFAULT, settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)


def open_study() -> None:
    """What is ready to explore, or what itiviz is for."""
    study = shell.current_study()
    if study:
        best = f"best head, {study.best_head}, is right on {study.estimate('test').mean:.0%}"
        floor = f"wording alone gives {study.test_baselines.words:.0%}"
        text.notice(f"{study.title} is open. Its {best} of test answers; {floor}.")
    guide = {
        shell.HEADS: "See which attention heads tell true from false.",
        shell.STEER: "Push those heads and watch the answer change.",
        shell.ASSUMPTIONS: "Find the false assumption in a question. Needs no study.",
    }
    for column, (path, purpose) in zip(st.columns(3, border=True), guide.items(), strict=True):
        with column:
            shell.link(path)
            st.caption(purpose)


def build_form() -> None:
    st.subheader("Build a study")
    st.caption(
        "A study reads every attention head of one model on true and false answers, and fits a "
        "probe (a linear classifier) to each. The model is downloaded on first use."
    )
    if shell.running_build():
        st.caption("You can reload or leave this page; the build goes on.")
        return
    _outcome()
    state = view.current()
    left, right = st.columns(2)
    model = left.selectbox(
        "Model",
        dict.fromkeys((*_MODELS, state.model or _DEFAULT)),
        accept_new_options=True,
        help="Pick one, or type a Hugging Face id or a folder. Any causal language model.",
        **view.bound("model", state.model or _DEFAULT),
    )
    state.model = "" if model == _DEFAULT else model
    right.selectbox(
        "Data",
        dict.fromkeys((*catalog.NAMES, state.data)),
        accept_new_options=True,
        help="starter is built in and model-written; truthfulqa is downloaded. Or type a path.",
        **view.bound("data"),
    )
    with st.expander("Your own file, sample size and seed"):
        _file_options()
    if st.button("Build study", type="primary"):
        _start_build()


def _file_options() -> None:
    def keep() -> None:
        if file := st.session_state["data file"]:
            view.current().data = str(catalog.keep_upload(file.name, file.getvalue()))

    st.file_uploader(
        "Columns: question, answer, label; or statement, label (1 is true); or TruthfulQA's.",
        list(tables.SUFFIXES),
        key="data file",
        on_change=text.reporting(keep),
    )
    left, right = st.columns(2)
    left.number_input(
        "Questions",
        1,
        limits.ROWS,
        None,
        placeholder="All",
        **view.bound("limit"),
        help=f"A seeded sample, for a quicker build. At least {MIN_QUESTIONS}.",
    )
    right.number_input(
        "Seed", 0, limits.SEED, help="Draws the sample and the split.", **view.bound("seed")
    )
    st.checkbox(
        "Label 1 marks a true answer",
        key="contrast",
        help="Needed only where most questions do not have both a true and a false answer.",
    )


def _start_build() -> None:
    state = view.current()
    build = partial(
        workbench.build,
        state.model or None,
        state.data,
        kind="contrast" if st.session_state["contrast"] else None,
        limit=state.limit,
        seed=state.seed,
    )

    def work(progress: Progress) -> Study:
        study = build(progress=progress)
        progress("Choosing α from KL", 0, 0)
        workbench.steer(study)
        return study

    title = f"{Path(state.model).name or 'The default model'} on {Path(state.data).name}"
    job = jobs.start(shell.BUILD, title, work)
    state.job = job.id
    job.wait(0.5)  # A saved study or a mistake needs no progress bar.
    st.rerun()


def _outcome() -> None:
    job = st.session_state.get("last build")
    if job and job.error:
        text.notice(job.error, "error")
    elif job and not job.result:
        text.notice("The build was stopped. Building again resumes it.")
    elif job:
        for warning in job.result.dataset.warnings if job.result.folder.exists() else ():
            text.notice(warning, "warning")


def saved_studies() -> None:
    studies, state = saved.studies(), view.current()
    if not studies:
        st.caption("None yet. Every study is saved as it is built, and reopens at once.")
    for study in studies:
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            details = (
                f"best head {study.estimate('validation').mean:.1%} on validation · "
                f"{limits.size_text(saved.study_size(study))} · {study.created[:10]}"
            )
            st.html(f"{text.strong(study.title)}<br>{text.small(details)}")
            if st.button("Open", key=f"open {study.id}"):
                shell.adopt(study)
                st.switch_page(shell.HEADS)
            with st.popover("Remove"):
                if st.button("Delete this study", key=f"remove {study.id}"):
                    saved.remove_study(study.id)
                    if state.study == study.id:
                        st.session_state["view"] = view.View(question=state.question)
                    st.rerun()
    job = jobs.latest(shell.BUILD)
    size = 0 if job and job.running else saved.leftover_size()
    if size and st.button(f"Remove unfinished builds ({limits.size_text(size)})"):
        saved.remove_leftovers()
        st.rerun()
    st.html(text.small(f"Stored in {settings.cache_dir()}"))
