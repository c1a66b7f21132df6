"""The Benchmark page's form, and the background job that it starts.

The job runs each chosen method of finding false assumptions on the same sample of a *premise set*:
questions that are labelled as having a false assumption or not.

A `Method` is one such way with its settings, and its *evidence* is the sources that it searches.
`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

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
from itiviz.ui.shared import files, permissions, progress, text, view
from itiviz.ui.shared.widgets import bind

_SLOT = "benchmark"  # The name of this kind of background job, of which one runs at a time.
_ABOUT = (
    "A benchmark tries methods on a premise set: questions that are already labelled as having a "
    "false assumption (flawed) or none (sound). It counts how often each method is right."
)
_SOURCE_LABELS = {
    "wikipedia": "Wikipedia",
    "generated": "The model's memory (generated)",
    "gold": "The passage that settles it (gold)",
    "passages": "The set's own search results (passages)",
}


class _BenchmarkRequest(NamedTuple):
    data: str
    methods: list[Method]
    sources: list[str]
    limit: int
    seed: int


def show_form(*, is_folded: bool) -> DeltaGenerator | None:
    """Draw the form and return it, or else draw the progress of this visitor's benchmark.

    A public demo has neither.
    """
    if not permissions.current().can_run_jobs:
        return None
    state = view.current().benchmark
    job = progress.own_job(_SLOT)
    if job and job.running and progress.show_if_running(_SLOT):
        st.caption("You can reload or leave this page; the run goes on.")
        return None
    # The job's result is its sample's id. The tab that started it now shows that sample.
    if job and job.id == state.job and job.result not in (None, state.sample):
        state.show_sample(job.result)
    state.job = ""

    form = st.expander("Run a benchmark", expanded=not is_folded)
    with form:
        text.caption(_ABOUT)
        data = _data_controls()
        document_paths = _method_controls()
        chosen = [methods.configured(name) for name in state.methods]
        # A method with the step "classify" fine-tunes a classifier, on the sets named in `train`.
        untrained = [
            method.name for method in chosen if method.has_step("classify") and not method.train
        ]
        if untrained:
            text.notice(f"Choose the labelled questions that the {untrained[0]} method trains on.")
        sources = list(state.sources) + [str(path) for path in document_paths]
        request = _BenchmarkRequest(
            data=data or "", methods=chosen, sources=sources, limit=state.size, seed=state.seed
        )
        is_busy = progress.show_if_running(_SLOT)
        is_complete = data and chosen and not untrained
        if progress.job_button("Run", primary=True, disabled=is_busy or not is_complete):
            _start(request)
    progress.show_if_failed(_SLOT, request, "The run was stopped. Running it again resumes it.")
    return form


def _data_controls() -> str | None:
    """Draw the choice of questions. Return the set's name or path, or None if it is unreadable."""
    state = view.current().benchmark
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Labelled questions",
            help="starter-premises is a model-written set that comes with itiviz. The others are "
            "public, and are downloaded. Or type a path. "
            "(QA)² is at github.com/najoungkim/QAQA.",
            **bind(state, "premises").for_combobox(catalog.PREMISE_NAMES),
        )
        with st.popover("Your own file"):
            files.uploader(
                "Columns: question and label (1 is a false assumption), optionally evidence. "
                "Or a file of (QA)², CREPE or FalseQA.",
                bind(state, "premises"),
                tables.SUFFIXES,
            )
        st.number_input(
            "How many",
            1,
            limits.ROWS,
            help="They are drawn at random. A number above the set's size takes it all.",
            width=140,
            **bind(state, "size").for_input(),
        )
        st.number_input(
            "Random seed",
            0,
            limits.SEED,
            help="The same number draws the same questions.",
            width=140,
            **bind(state, "seed").for_input(),
        )
    # This previews the set and lets the visitor say what its columns hold.
    data = files.review(state.premises, ["premise"])
    if data and uploads.is_upload(state.premises):
        # The returned path also stands for the choice of columns, which so survives a reload.
        state.premises = data
    return data


def _method_controls() -> list[Path]:
    """Draw the choice of methods and evidence. Return the paths of the visitor's documents."""
    state = view.current().benchmark
    if unknown := [name for name in state.methods if name not in METHODS]:
        text.notice(f"There is no method {unknown[0][:40]!r}.", "warning")
    state.methods = tuple(name for name in state.methods if name in METHODS)
    left, right = st.columns(2)
    left.multiselect(
        "Methods",
        format_func=methods.method_label,
        wrap=True,
        help=text.options_help({name: spec.description for name, spec in METHODS.items()}),
        **bind(state, "methods").for_multiselect(METHODS),
    )
    about_sources = {name: source.about for name, source in FOR_BENCHMARKS.items()}
    right.multiselect(
        "Evidence",
        format_func=lambda name: _SOURCE_LABELS.get(name, name),
        wrap=True,
        placeholder="None",
        accept_new_options=True,
        help=f"{text.options_help(about_sources)}\n\nOr type the path of a file or folder.",
        **bind(state, "sources").for_multiselect(FOR_BENCHMARKS),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        documents.add_button()
        with st.popover("Models and settings"):
            methods.model_controls()
    methods.training_controls(state.methods)
    document_paths = documents.show_list()
    if "wikipedia" in state.sources:
        evidence.contact_box()
    methods.show_changed_settings()
    return document_paths


def _start(request: _BenchmarkRequest) -> None:
    method_names = ", ".join(method.name for method in request.methods)
    title = f"{method_names} on {Path(request.data).name}"
    job = progress.start_job(_SLOT, title, partial(_run, request), request, pausable=False)
    if job:
        view.current().benchmark.job = job.id
    progress.rerun_after_start(job)


def _run(request: _BenchmarkRequest, report: Progress) -> str:
    """Run every method, and return the id of the sample that they share."""
    report("Reading the data", 0, 0)  # A stage with no steps to count.
    has_evidence = bool(source_names(request.sources))
    for method in request.methods:  # Check them all first, so that a bad one fails at once.
        pipeline.check_method(method, has_evidence=has_evidence)
    for method in request.methods:
        result = itiviz.benchmark(
            request.data,
            method,
            request.sources,
            limit=request.limit,
            seed=request.seed,
            progress=report,
        )
    return result.run.sample
