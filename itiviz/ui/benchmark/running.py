"""The Benchmark page's form, and the job that it starts."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

import itiviz
from itiviz.assumptions import pipeline
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.methods.table import METHODS
from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.files import tables
from itiviz.evidence.table import FOR_BENCHMARKS, source_names
from itiviz.ui.assumptions import documents, evidence, methods
from itiviz.ui.shared import progress, text, view, widgets
from itiviz.ui.shared.files import reviewed, uploader

_SLOT = "benchmark"


class _Asked(NamedTuple):
    data: str
    methods: list[Method]
    sources: list[str]
    limit: int
    seed: int


def form() -> None:
    state, job = view.current(), progress.own(_SLOT)
    if job and job.running and progress.running(_SLOT):
        st.caption("You can reload or leave this page; the run goes on.")
        return
    if job and job.id == state.running and job.result not in (None, state.sample):
        state.sample, state.run, state.baseline = job.result, "", "majority"
    state.running = ""
    with st.container(border=True):
        data, files = _data(state), _methods(state)
        chosen = list(map(methods.chosen, state.methods))
        untrained = [each.name for each in chosen if each.has_step("classify") and not each.train]
        if untrained:
            text.notice(f"Choose the premise sets that the {untrained[0]} method trains on.")
        asked = _Asked(
            data or "", chosen, [*state.sources, *map(str, files)], state.size, state.sampling
        )
        can_run = not progress.running(_SLOT) and data and chosen and not untrained
        if st.button("Run", type="primary", disabled=not can_run):
            _start(asked)
    progress.ended(_SLOT, asked, "The run was stopped. Running it again resumes it.")


def _data(state: view.View) -> str | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Premise set",
            help="Questions labelled as having a false assumption or not. The named sets are "
            "downloaded. Or type a path. (QA)² is at github.com/najoungkim/QAQA.",
            **widgets.any_of("premises", catalog.PREMISE_NAMES),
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
            "Questions", 1, limits.ROWS, help=explained, width=140, **widgets.bound("size")
        )
        st.number_input("Seed", 0, limits.SEED, width=120, **widgets.bound("sampling"))
    if (data := reviewed(state.premises, ["premise"])) and uploads.is_upload(state.premises):
        state.premises = data  # With its mapping, which then outlives a reload.
    return data


def _methods(state: view.View) -> list[Path]:
    if unknown := [name for name in state.methods if name not in METHODS]:
        text.notice(f"There is no method {unknown[0][:40]!r}.", "warning")
    state.methods = tuple(name for name in state.methods if name in METHODS)
    left, right = st.columns(2)
    left.multiselect(
        "Methods",
        help=text.explained({name: each.description for name, each in METHODS.items()}),
        **widgets.some_of("methods", METHODS),
    )
    right.multiselect(
        "Evidence",
        placeholder="None",
        accept_new_options=True,
        help=text.explained({name: each.about for name, each in FOR_BENCHMARKS.items()})
        + "\n\nOr type the path of a file or folder.",
        **widgets.some_of("sources", FOR_BENCHMARKS),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        documents.adder()
        with st.popover("Models and settings"):
            methods.options()
    methods.training(state.methods)
    files = documents.listing()
    if "wikipedia" in state.sources:
        evidence.contact_box()
    methods.summary()
    return files


def _start(asked: _Asked) -> None:
    def work(report: Progress) -> str:
        report("Reading the data", 0, 0)
        for method in asked.methods:  # Before the first takes its time.
            pipeline.check_method(method, has_evidence=bool(source_names(asked.sources)))
        for method in asked.methods:
            result = itiviz.benchmark(
                asked.data,
                method,
                asked.sources,
                limit=asked.limit,
                seed=asked.seed,
                progress=report,
            )
        return result.run.sample

    title = f"{', '.join(each.name for each in asked.methods)} on {Path(asked.data).name}"
    if job := progress.begin(_SLOT, title, work, asked, yields=False):
        view.current().running = job.id
    progress.redraw(job)
