"""The Benchmark page's choice among the saved runs.

A *run* is one method of finding false assumptions, applied to a *sample*: a seeded draw from a set
of labelled questions. Only runs on the same sample are compared. `view.current()` holds the
visitor's choices, and `bind` ties a widget to one of their fields.
"""

import os
from functools import lru_cache
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.assumptions.benchmark import published, runs, versions
from itiviz.assumptions.benchmark.running import draw
from itiviz.assumptions.benchmark.runs import Run
from itiviz.core.errors import ItivizError
from itiviz.data import catalog, documents
from itiviz.ui.shared import permissions, text, view, widgets
from itiviz.ui.shared.views.checking import MAJORITY_BASELINE
from itiviz.ui.shared.widgets import bind


def choose_runs(all_runs: list[Run], form: DeltaGenerator | None) -> dict[str, Run]:
    """Draw the boxes for the sample and the baseline. Return the sample's finished runs by title.

    The baseline is what each run is tested against: another run, or guessing the commoner label.
    If the `form` for a new run is set to other questions, a note in it says so.
    """
    if not all_runs:
        _explain_no_runs()
        return {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample = _sample_box(all_runs)
        if not sample:
            return {}
        sample_runs = [run for run in all_runs if run.sample == sample]
        finished = [run for run in sample_runs if run.finished]
        numbered = enumerate(versions.titles(finished).items(), 1)
        titles = {run_id: f"{number}. {title}" for number, (run_id, title) in numbered}
        baseline = _baseline_box(titles)
        if permissions.current().can_edit_saved_work:
            _remove_button(sample_runs, titles)
    if form is not None and not _matches_form(sample_runs[-1]):
        form.html(text.small("The results below are for other questions than those chosen above."))
    for run in sample_runs:
        if not run.finished:
            text.caption(f"Unfinished: {run.title}")
    if not baseline:
        return {}
    return {titles[run.id]: run for run in finished}


def saved_runs() -> list[Run]:
    """Return every saved run, oldest first."""
    all_runs = []
    for run in runs.saved_runs():
        cached = _cached_run(run.folder, run.folder.stat().st_mtime_ns)
        all_runs.append(cached or run)
    return all_runs


@lru_cache(maxsize=64)
def _cached_run(folder: Path, modified_ns: int) -> Run | None:
    """Return the same object until the run's folder changes, so that its results are read once.

    `modified_ns` is only part of the cache key.
    """
    return runs.find_run(folder.name)


def _explain_no_runs() -> None:
    if view.current().benchmark.sample:
        text.notice("The sample that was chosen is not saved here.", "warning")
    if permissions.current().can_run_jobs:
        text.notice(
            "No run is saved yet. Pick labelled questions and one or more methods, and press Run. "
            "Runs on the same questions collect in one table, whatever their evidence and models."
        )
    else:
        text.notice(f"No run is saved. {permissions.DEMO_NOTE}")


def _sample_box(all_runs: list[Run]) -> str | None:
    """Draw the box, which starts at the sample of the newest finished run, and return its id."""
    state = view.current().benchmark
    if not state.sample:
        finished = [run for run in all_runs if run.finished]
        newest = finished[-1] if finished else all_runs[-1]
        state.sample = newest.sample
    labels = {run.sample: _sample_label(run) for run in reversed(all_runs)}
    binding = bind(state, "sample", on_edit=state.show_sample)
    return widgets.saved_item_box("Results on these questions", binding, labels, noun="sample")


def _sample_label(run: Run) -> str:
    """Name the run's sample. The time tells apart files of the same name, such as test.csv."""
    # The family is the public data set, such as CREPE, that the file was recognised as.
    family = f" of {published.NAMES[run.family]}" if run.family else ""
    created = text.local_time(run.created)
    return f"{run.n:,} from {run.data}{family}, {created}, seed {run.seed}"


def _baseline_box(run_titles: dict[str, str]) -> str | None:
    state = view.current().benchmark
    state.baseline = state.baseline or MAJORITY_BASELINE
    return widgets.saved_item_box(
        "Compare each run with",
        bind(state, "baseline"),
        {MAJORITY_BASELINE: "Always guessing the commoner label", **run_titles},
        noun="baseline run",
    )


def _matches_form(run: Run) -> bool:
    """Return whether the run's questions are those that the form above would draw.

    A set that has to be downloaded is compared by name, so that looking at results fetches nothing.
    """
    form = view.current().benchmark
    if form.premises in catalog.DOWNLOADS:  # `premises` is the name or path of the questions.
        return (run.data, run.seed) == (form.premises, form.seed)
    try:
        file_hashes: tuple[object, ...] = ()
        if os.path.isfile(form.premises):
            file_hashes = tuple(documents.digests([Path(form.premises).expanduser()]))
        return run.sample == _cached_sample_id(form.premises, form.size, form.seed, file_hashes)
    except (ItivizError, OSError):
        return False


@lru_cache(maxsize=8)
def _cached_sample_id(data: str, limit: int, seed: int, file_hashes: object) -> str:
    """Draw the sample and return its id. `file_hashes` is only part of the cache key."""
    return draw(data, limit, seed).key


def _remove_button(sample_runs: list[Run], finished_titles: dict[str, str]) -> None:
    """Draw a popover that deletes one of the sample's runs."""
    titles = {
        run.id: finished_titles.get(run.id, f"Unfinished: {run.title}") for run in sample_runs
    }

    def remove(run_id: str | None) -> None:
        runs.remove_run(run_id or "")
        state = view.current().benchmark
        if state.run == run_id:
            state.run = ""
        if state.baseline == run_id:
            state.baseline = MAJORITY_BASELINE
        if len(sample_runs) == 1:
            state.sample = ""

    labels = widgets.unique_labels(titles)
    with st.popover("Remove a run"):
        chosen_id = st.selectbox(
            "Run to remove",
            titles,
            index=None,
            format_func=lambda run_id: labels[run_id],
            width=460,
            key=f"remove {' '.join(titles)}",
        )
        st.button(
            "Delete it and its tags",  # Tags are the types that users gave to the run's errors.
            on_click=text.showing_errors(remove),
            args=(chosen_id,),
            disabled=not chosen_id,
        )
