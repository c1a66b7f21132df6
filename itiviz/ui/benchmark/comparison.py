"""The Benchmark page's table and plot of the runs on one sample."""

import os
from collections.abc import Callable
from contextlib import suppress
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
from itiviz.ui.shared import demo, text, view, widgets

_MAJORITY = "majority"


@lru_cache(maxsize=64)
def _kept(folder: Path, changed: int) -> Run | None:
    """One object until the run changes, so that its outcomes are read once."""
    return runs.find_run(folder.name)


def saved() -> dict[str, Run]:
    """The finished runs on the chosen sample, under numbered titles."""
    state = view.current()
    every = [_kept(run.folder, run.folder.stat().st_mtime_ns) or run for run in runs.saved_runs()]
    samples = {run.sample: run for run in reversed(every)}
    if state.sample and not samples:
        text.notice("The sample that was chosen is not saved here.", "warning")
    if not samples and demo.on():
        text.notice(f"No run is saved. {demo.NOTE}")
        return {}
    if not samples:
        text.notice(
            "No run is saved yet. Pick a premise set and one or more methods, and press Run. "
            "Runs on the same questions collect in one table, whatever their evidence and models."
        )
        return {}
    st.subheader("Results")
    newest = next((run for run in reversed(every) if run.finished), every[-1]).sample

    def turn(sample: str) -> None:
        state.sample, state.run, state.baseline = sample, "", _MAJORITY

    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = {key: _sample_title(run) for key, run in samples.items()}
        if not widgets.saved("Sample", "sample", named, newest, "sample", edit=turn):
            return {}
        own = [run for run in every if run.sample == state.sample]
        finished = {f"{i}. {r.title}": r for i, r in enumerate((r for r in own if r.finished), 1)}
        titles = {_MAJORITY: "The majority label"} | {r.id: t for t, r in finished.items()}
        explained = (
            "A p below 0.05 means that a method and the baseline differ by more than chance."
        )
        label = "Baseline for McNemar's test"
        baseline = widgets.saved(label, "baseline", titles, _MAJORITY, "baseline run", explained)
        if not demo.on():
            _removal({run.id: titles.get(run.id, f"Unfinished: {run.title}") for run in own})
    if not (demo.on() or _is_of_the_form(own[-1], state)):
        text.notice("These results are for other questions than those chosen above.")
    for run in own:
        if not run.finished:
            text.caption(f"Unfinished: {run.title}")
    return finished if baseline else {}


def _sample_title(run: Run) -> str:
    """With its time, because many sets have a test.csv, and a file can be uploaded again."""
    family = f" of {published.NAMES[run.family]}" if run.family else ""
    return f"{run.data}{family}, {text.when(run.created)}, {run.n:,} questions, seed {run.seed}"


def _is_of_the_form(run: Run, state: view.View) -> bool:
    """A download is taken at its name, so that looking at a result fetches nothing."""
    if state.premises in catalog.DOWNLOADS:
        return (run.data, run.seed) == (state.premises, state.sampling)
    with suppress(ItivizError, OSError):
        digests = (
            tuple(documents.digests([Path(state.premises).expanduser()]))
            if os.path.isfile(state.premises)
            else ()
        )
        return run.sample == _drawn(state.premises, state.size, state.sampling, digests)
    return False


@lru_cache(maxsize=8)
def _drawn(data: str, limit: int, seed: int, digests: object) -> str:
    return draw(data, limit, seed).key


def _removal(titles: dict[str, str]) -> None:
    def remove() -> None:
        runs.remove_run(run_id or "")
        state = view.current()
        state.run = "" if state.run == run_id else state.run
        state.baseline = _MAJORITY if state.baseline == run_id else state.baseline
        state.sample = state.sample if len(titles) > 1 else ""

    with st.popover("Remove a run"):
        run_id = st.selectbox(
            "Run to remove",
            titles,
            index=None,
            format_func=widgets.distinct(titles).__getitem__,
            width=460,
            key=f"remove {' '.join(titles)}",
        )
        st.button("Delete it and its tags", on_click=text.reporting(remove), disabled=not run_id)


def figures(finished: dict[str, Run]) -> None:
    baseline = next((r for r in finished.values() if r.id == view.current().baseline), None)
    scored = {title: scores.scores(run, baseline) for title, run in finished.items()}
    if demo.on():  # A notice can name a chat server.
        trouble = ["Some questions failed, lacked evidence or were left undecided."]
        scored = {t: {**s, "notices": s["notices"] and trouble} for t, s in scored.items()}
    first = next(iter(finished.values()))
    floors = {name: v for each in scored.values() for name, v in tables.floors(each).items()}
    if first.n < MIN_RELIABLE_UNITS:
        text.notice(f"{first.n} questions are too few to tell methods apart.", "warning")
    for notice in tables.notices(scored):
        text.notice(notice, "warning")
    _table(scored, tables.headline)
    listed = " ".join(
        f"{tables.FLOORS[name]} scores {value:.1%}." for name, value in floors.items()
    )
    st.caption(f"Brackets hold 95% intervals. A false alarm flags a sound question. {listed}")
    paper = published.published(first.family)
    st.plotly_chart(method_plot(scored, paper, floors), config=TOOLBAR)
    if paper:
        st.caption(
            "Hollow diamonds are published by Wang and Blanco, not measured here. They are for "
            f"{published.SETS[first.family]}, with the paper's own prompts and retrieval."
        )
    _table(scored, tables.details)
    st.caption(
        "Flawed questions have a false assumption. Tokens, calls and seconds are for one "
        "question's verdict; a cached call counts as it first did."
    )
    remarks = [(t, " ".join(said)) for t, each in scored.items() if (said := tables.remarks(each))]
    if remarks:
        with st.expander("The witnesses, the paper's two-verdict rule, assumptions and retrieval"):
            st.html(
                "".join(f"<p>{text.strong(t)}<br>{text.small(said)}</p>" for t, said in remarks)
            )
    rows = list(map(tables.flat, scored.values()))
    st.download_button("Download the scores", to_csv(rows), "benchmark.csv", "text/csv")


def _table(
    scored: dict[str, dict[str, Any]], cells: Callable[[dict[str, Any]], dict[str, str]]
) -> None:
    rows = [{"Method": title, **cells(each)} for title, each in scored.items()]
    st.html(markup.table(rows))
