"""The Benchmark page's form, and the job that it starts."""

from pathlib import Path

import streamlit as st

import itiviz
from itiviz.assumptions.methods.table import METHODS
from itiviz.backend import jobs
from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.files import tables
from itiviz.evidence.table import FOR_BENCHMARKS
from itiviz.ui.assumptions import evidence, methods
from itiviz.ui.shared import progress, text, view
from itiviz.ui.shared.files import reviewed, uploader

_SLOT = "benchmark"


def form() -> None:
    state, job = view.current(), jobs.latest(_SLOT)
    if job and job.running:
        state.running = job.id
        progress.watch(job)
        st.caption("You can reload or leave this page; the run goes on.")
        return
    if job and job.id == state.running:
        st.session_state["last benchmark"] = job
        state.sample = job.result or state.sample
    state.running = ""
    with st.container(border=True):
        data = _data(state)
        files = _methods(state)
        if st.button("Run", type="primary", disabled=not state.methods):
            _start(state, data, files)
    if (last := st.session_state.get("last benchmark")) and last.error:
        text.notice(last.error, "error")
    elif last and not last.result:
        text.notice("The run was stopped. Running it again resumes it.")


def _data(state: view.View) -> str:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Premise set",
            dict.fromkeys((*catalog.PREMISE_NAMES, state.premises)),
            format_func=uploads.short_name,
            accept_new_options=True,
            help="Questions labelled as having a false assumption or not. The named sets are "
            "downloaded. Or type a path. (QA)² is at github.com/najoungkim/QAQA.",
            **view.bound("premises"),
        )
        with st.popover("Your own file"):
            uploader(
                "Columns: question and label (1 is a false premise), optionally evidence. "
                "Or a file of (QA)², CREPE or FalseQA.",
                "premises",
                tables.SUFFIXES,
            )
        explained = "A seeded sample. A number above the set's size takes it all."
        st.number_input(
            "Questions", 1, limits.ROWS, help=explained, width=140, **view.bound("size")
        )
        st.number_input("Seed", 0, limits.SEED, width=120, **view.bound("sampling"))
    return reviewed(state.premises, ["premise"]).data


def _methods(state: view.View) -> list[Path]:
    state.methods = tuple(name for name in state.methods if name in METHODS)
    left, right = st.columns(2)
    left.multiselect(
        "Methods",
        METHODS,
        help=text.explained({name: each.about for name, each in METHODS.items()}),
        **view.bound("methods"),
    )
    right.multiselect(
        "Evidence",
        dict.fromkeys((*FOR_BENCHMARKS, *state.sources)),
        placeholder="None",
        accept_new_options=True,
        help=text.explained({name: each.about for name, each in FOR_BENCHMARKS.items()})
        + "\n\nOr type the path of a file or folder.",
        **view.bound("sources"),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        files, _ = evidence.own(pasting=False)
        methods.options()
    methods.training(state.methods)
    evidence.own_summary(pasting=False)
    methods.summary()
    return files


def _start(state: view.View, data: str, files: list[Path]) -> None:
    chosen, sources = list(map(methods.chosen, state.methods)), [*state.sources, *map(str, files)]
    limit, seed = state.size, state.sampling

    def work(report: Progress) -> str:
        report("Reading the data", 0, 0)
        for method in chosen:
            result = itiviz.benchmark(
                data, method, sources, limit=limit, seed=seed, progress=report
            )
        return result.run.sample

    job = jobs.start(_SLOT, f"{', '.join(state.methods)} on {Path(data).name}", work)
    state.running = job.id
    view.write_url()
    job.wait(0.5)  # A saved run or a mistake needs no progress bar.
    st.rerun()
