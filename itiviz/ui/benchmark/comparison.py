"""The Benchmark page's results: choosing among the saved runs, and their tables and plot.

A *run* is one method of finding false assumptions, applied to a *sample*: a seeded draw from a set
of labelled questions. Only runs on the same sample are compared.

A question is *flawed* if it has a false assumption, and otherwise *sound*. `scores.scores` turns a
run into a dictionary of figures, and `tables` formats those. `view.current()` holds the visitor's
choices, and `bind` ties a widget to one of their fields.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st

from itiviz.assumptions.benchmark import published, runs, scores, tables
from itiviz.assumptions.benchmark.running import draw
from itiviz.assumptions.benchmark.runs import Run
from itiviz.core.errors import ItivizError
from itiviz.core.stats import MIN_RELIABLE_UNITS
from itiviz.data import catalog, documents
from itiviz.data.files.writing import to_csv
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.methods import method_plot
from itiviz.ui.shared import permissions, text, view, widgets
from itiviz.ui.shared.views.checking import MAJORITY_BASELINE
from itiviz.ui.shared.widgets import bind

ScoresByTitle = dict[str, dict[str, Any]]

_REDACTED_NOTICE = "Some questions failed, lacked evidence or were left undecided."


def choose_runs() -> dict[str, Run]:
    """Draw the boxes for the sample and the baseline. Return the sample's finished runs by title.

    The baseline is what each run is tested against: another run, or guessing the commoner label.
    """
    allowed = permissions.current()
    all_runs = _saved_runs()
    if not all_runs:
        _explain_no_runs()
        return {}
    st.subheader("Results")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample = _sample_box(all_runs)
        if not sample:
            return {}
        sample_runs = [run for run in all_runs if run.sample == sample]
        finished = [run for run in sample_runs if run.finished]
        titles = {run.id: f"{number}. {run.title}" for number, run in enumerate(finished, 1)}
        baseline = _baseline_box(titles)
        if allowed.can_edit_saved_work:
            _remove_button(sample_runs, titles)
    if allowed.can_run_jobs and not _matches_form(sample_runs[-1]):
        text.notice("These results are for other questions than those chosen above.")
    for run in sample_runs:
        if not run.finished:
            text.caption(f"Unfinished: {run.title}")
    if not baseline:
        return {}
    return {titles[run.id]: run for run in finished}


def _saved_runs() -> list[Run]:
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
            "No run is saved yet. Pick a premise set and one or more methods, and press Run. "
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
    return widgets.saved_item_box("Sample", binding, labels, noun="sample")


def _sample_label(run: Run) -> str:
    """Name the run's sample. The time tells apart files of the same name, such as test.csv."""
    # The family is the public data set, such as CREPE, that the file was recognised as.
    family = f" of {published.NAMES[run.family]}" if run.family else ""
    created = text.local_time(run.created)
    return f"{run.data}{family}, {created}, {run.n:,} questions, seed {run.seed}"


def _baseline_box(run_titles: dict[str, str]) -> str | None:
    state = view.current().benchmark
    state.baseline = state.baseline or MAJORITY_BASELINE
    return widgets.saved_item_box(
        "Baseline for McNemar's test",
        bind(state, "baseline"),
        {MAJORITY_BASELINE: "The majority label", **run_titles},
        noun="baseline run",
        help="A p below 0.05 means that a method and the baseline differ by more than chance.",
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


def show_scores(runs_by_title: dict[str, Run]) -> None:
    """Draw the table of headline scores, the plot, the table of details, and the download."""
    scored = _score(runs_by_title)
    any_run = next(iter(runs_by_title.values()))  # They all have the same questions.
    floors = {}  # The accuracies of trivial methods, such as always guessing one label.
    for run_scores in scored.values():
        floors.update(tables.floors(run_scores))

    if any_run.n < MIN_RELIABLE_UNITS:
        text.notice(f"{any_run.n} questions are too few to tell methods apart.", "warning")
    for notice in tables.notices(scored):
        text.notice(notice, "warning")
    headline_rows = [{"Method": title, **tables.headline(scored[title])} for title in scored]
    st.html(markup.table(headline_rows))
    about_floors = " ".join(
        f"{tables.FLOORS[name]} scores {value:.1%}." for name, value in floors.items()
    )
    st.caption(f"Brackets hold 95% intervals. A false alarm flags a sound question. {about_floors}")

    # These are the figures that a paper reports on the same public data set, if it is one.
    paper_scores = published.published(any_run.family)
    st.plotly_chart(method_plot(scored, paper_scores, floors), config=TOOLBAR)
    if paper_scores:
        st.caption(
            "Hollow diamonds are published by Wang and Blanco, not measured here. They are for "
            f"{published.SETS[any_run.family]}, with the paper's own prompts and retrieval."
        )

    detail_rows = [{"Method": title, **tables.details(scored[title])} for title in scored]
    st.html(markup.table(detail_rows))
    st.caption(
        "Flawed questions have a false assumption. Tokens, calls and seconds are for one "
        "question's verdict. A cached call counts with the cost that it had when it was made."
    )
    _show_remarks(scored)
    csv_rows = [tables.flat(run_scores) for run_scores in scored.values()]
    st.download_button("Download the scores", to_csv(csv_rows), "benchmark.csv", "text/csv")


def _score(runs_by_title: dict[str, Run]) -> ScoresByTitle:
    runs_by_id = {run.id: run for run in runs_by_title.values()}
    baseline = runs_by_id.get(view.current().benchmark.baseline)
    scored = {}
    for title, run in runs_by_title.items():
        run_scores = scores.scores(run, baseline)
        # A notice can name a model's server, which visitors to a public demo may not see.
        if run_scores["notices"] and not permissions.current().can_see_server_details:
            run_scores = {**run_scores, "notices": [_REDACTED_NOTICE]}
        scored[title] = run_scores
    return scored


def _show_remarks(scored: ScoresByTitle) -> None:
    """Draw, folded, sentences about the figures that only some methods and data sets have."""
    paragraphs = []
    for title, run_scores in scored.items():
        if remarks := tables.remarks(run_scores):
            paragraphs.append(f"<p>{text.strong(title)}<br>{text.small(' '.join(remarks))}</p>")
    if paragraphs:
        label = "The second opinion, the paper's two-verdict rule, assumptions and retrieval"
        st.expander(label).html("".join(paragraphs))
