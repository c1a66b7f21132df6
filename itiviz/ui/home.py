"""The home page's pieces: building a study and managing the saved ones."""

from functools import partial
from pathlib import Path

import streamlit as st

from itiviz.backend import jobs, workbench
from itiviz.cache import extras
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, tables, uploads
from itiviz.data.dataset import TERMS, Kind
from itiviz.probing import saved
from itiviz.probing.splits import MIN_QUESTIONS
from itiviz.probing.study import Study
from itiviz.ui import shell, text, view

_DEFAULT = "Default: SmolLM2-360M-Instruct (1.7B on CUDA)"
_MODELS = (_DEFAULT, settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)
_KINDS = {
    "auto": "What the file shows",
    "contrast": "A true answer (`--kind contrast`)",
    "premise": "A false premise (`--kind premise`)",
}


def open_study() -> None:
    """What is ready to explore, or what itiviz is for."""
    study = shell.current_study()
    if study:
        best = f"best head, {study.best_head}, is right on {study.estimate('test').mean:.0%}"
        floor = f"wording alone gives {study.test_baselines.words:.0%}"
        rows = TERMS[study.kind].rows
        text.notice(f"{study.title} is open. Its {best} of test {rows}; {floor}.")
    guide = {
        shell.HEADS: "See which attention heads tell true from false.",
        shell.COMPARE: "See whether two studies find the same heads.",
        shell.STEER: "Push those heads and watch the answer change.",
        shell.EVALUATE: "Find the best α and K, and export them.",
        shell.ASSUMPTIONS: "Find the false assumption in a question. Needs no study.",
        shell.BENCHMARK: "Compare ways of finding false assumptions.",
    }
    columns = [*st.columns(3, border=True), *st.columns(3, border=True)]
    for column, (path, purpose) in zip(columns, guide.items(), strict=True):
        with column:
            shell.link(path)
            st.caption(purpose)


def build_form() -> None:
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
    form = view.draft()
    left, right = st.columns(2)
    model = left.selectbox(
        "Model",
        dict.fromkeys((*_MODELS, form.model or _DEFAULT)),
        accept_new_options=True,
        help="Pick one, or type a Hugging Face id or a folder. Any causal language model.",
        **view.bound("model", form.model or _DEFAULT, of=form),
    )
    form.model = "" if model == _DEFAULT else model
    right.selectbox(
        "Data",
        dict.fromkeys((*catalog.CONTRAST_NAMES, *catalog.TRAINING_NAMES, form.data)),
        format_func=uploads.short_name,
        accept_new_options=True,
        help="starter and truthfulqa hold true and false answers; the others, questions with and "
        "without a false premise. The starter sets are built in and model-written, and the rest "
        "are downloaded. Or type a path.",
        **view.bound("data", of=form),
    )
    with st.expander("Your own file, sample size and seed"):
        _file_options(form)
    with outcome:
        _outcome()
    if st.button("Build study", type="primary"):
        _start_build(form)


def _kind() -> Kind | None:
    kind: Kind | None = None if (chosen := st.session_state["kind"]) == "auto" else chosen
    return kind


def _file_options(form: view.View) -> None:
    def keep() -> None:
        st.session_state.pop("last build", None)
        if file := st.session_state["data file"]:
            form.data = str(uploads.keep(file.name, file.getvalue()))

    uploaded = st.file_uploader(
        "Columns: question, answer, label; or statement, label (1 is true); or question, label "
        "(1 is a false premise); or flawed, sound; or TruthfulQA's or CREPE's.",
        list(tables.SUFFIXES),
        key="data file",
        on_change=text.reporting(keep),
    )
    st.radio(
        "Label 1 marks",
        _KINDS,
        format_func=_KINDS.__getitem__,
        horizontal=True,
        key="kind",
        persist_state="session",
        help="Needed only for question, answer, label, where most questions do not have both a "
        "true and a false answer.",
    )
    if uploaded and uploads.is_upload(form.data):
        text.reporting(lambda: text.notice(catalog.read_data(form.data, kind=_kind()).summary))()
    left, right = st.columns(2)
    left.number_input(
        "Questions",
        1,
        limits.ROWS,
        None,
        placeholder="All",
        help=f"A seeded sample, for a quicker build. At least {MIN_QUESTIONS}.",
        **view.bound("limit", of=form, hidden=True),
    )
    right.number_input(
        "Seed",
        0,
        limits.SEED,
        help="Draws the sample and the split.",
        **view.bound("seed", of=form, hidden=True),
    )


def _start_build(form: view.View) -> None:
    build = partial(
        workbench.build,
        form.model or None,
        form.data,
        kind=_kind(),
        limit=form.limit,
        seed=form.seed,
    )

    def work(progress: Progress) -> Study:
        study = build(progress=progress)
        if study.kind == "contrast":
            progress("Choosing α from KL", 0, 0)
            workbench.steer(study)
        return study

    title = f"{Path(form.model).name or 'The default model'} on {Path(form.data).name}"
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
    elif job:
        for warning in job.result.dataset.warnings if job.result.folder.exists() else ():
            text.notice(warning, "warning")


def saved_studies() -> None:
    studies, state = saved.studies(), view.current()
    if not studies:
        st.caption("None yet. Every study is saved as it is built, and reopens at once.")
    for study in studies:
        with st.container(
            horizontal=True, border=True, vertical_alignment="center", key=f"row {study.id}"
        ):
            details = (
                f"best head {study.estimate('validation').mean:.1%} on validation · "
                f"{limits.size_text(saved.study_size(study))} · {study.created[:10]}"
            )
            st.html(f"{text.strong(study.title)}<br>{text.small(details)}")
            if st.button("Open", key=f"open {study.id}"):
                shell.adopt(study)
                view.write_url()
                st.switch_page(shell.HEADS, query_params=view.to_parameters(state))
            with st.popover("Remove", key=f"ask {study.id}"):
                if st.button("Delete this study", key=f"remove {study.id}"):
                    saved.remove_study(study.id)
                    if state.study == study.id:
                        st.session_state["view"] = view.View(question=state.question)
                        view.write_url()
                    st.rerun()
    job = jobs.latest(shell.BUILD)
    size = 0 if job and job.running else saved.leftover_size()
    if size and st.button(f"Remove unfinished builds ({limits.size_text(size)})"):
        saved.remove_leftovers()
        st.rerun()
    if size := uploads.size():
        label = f"Remove uploaded files ({limits.size_text(size)})"
        st.button(
            label,
            help="Studies keep their own rows.",
            on_click=text.reporting(uploads.remove_all),
        )
    for name, size in extras.sizes().items():
        if size:
            label = f"Remove {extras.EXTRAS[name]} ({limits.size_text(size)})"
            remove = text.reporting(partial(extras.remove, name))
            st.button(label, help="They are made again when needed.", on_click=remove)
    st.html(text.small(f"Stored in {settings.cache_dir()}"))
