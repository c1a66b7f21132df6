"""The Benchmark page's table and plot of the runs on one sample."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st

from itiviz.assumptions.benchmark import published, runs, scores, tables
from itiviz.assumptions.benchmark.runs import Run
from itiviz.core.stats import RELIABLE
from itiviz.data.files.writing import to_csv
from itiviz.figures import NO_TOOLBAR, markup
from itiviz.figures.methods import method_plot
from itiviz.ui.shared import demo, text, view

_MAJORITY = "majority"


@lru_cache(maxsize=64)
def _kept(folder: Path, changed: int) -> Run | None:
    """One object until the run changes, so that its outcomes are read once."""
    return runs.find_run(folder.name)


def saved() -> dict[str, Run]:
    """The finished runs on the chosen sample, under numbered titles."""
    state = view.current()
    every = [_kept(run.folder, run.folder.stat().st_mtime_ns) or run for run in runs.saved_runs()]
    samples = {run.sample: run for run in every}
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
    if state.sample not in samples:
        state.sample = next((run for run in reversed(every) if run.finished), every[-1]).sample
    own = [run for run in every if run.sample == state.sample]
    finished = {f"{i}. {run.title}": run for i, run in enumerate((r for r in own if r.finished), 1)}
    titles = {_MAJORITY: "The majority label"} | {r.id: t for t, r in finished.items()}
    state.baseline = state.baseline if state.baseline in titles else _MAJORITY
    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = {key: _sample_title(i, run) for i, (key, run) in enumerate(samples.items(), 1)}
        st.selectbox("Sample", named, format_func=named.__getitem__, **view.bound("sample"))
        st.selectbox(
            "Baseline for McNemar's test",
            titles,
            format_func=titles.__getitem__,
            help="A p below 0.05 means that a method and the baseline differ by more than chance.",
            **view.bound("baseline"),
        )
        if not demo.on():
            _removal({run.id: titles.get(run.id, f"Unfinished: {run.title}") for run in own})
    for run in own:
        if not run.finished:
            text.caption(f"Unfinished: {run.title}")
    return finished


def _sample_title(number: int, run: Run) -> str:
    """Numbered, because many sets have a test.csv."""
    family = f" of {published.NAMES[run.family]}" if run.family else ""
    return f"{number}. {run.data}{family}, {run.n:,} questions, seed {run.seed}"


def _removal(titles: dict[str, str]) -> None:
    with st.popover("Remove a run"):
        run_id = st.selectbox(
            "Run to remove",
            titles,
            index=None,
            format_func=titles.__getitem__,
            width=460,
            key=f"remove {' '.join(titles)}",
        )
        remove = text.reporting(lambda: runs.remove_run(run_id or ""))
        st.button("Delete it and its tags", on_click=remove, disabled=not run_id)


def figures(finished: dict[str, Run]) -> None:
    baseline = next((r for r in finished.values() if r.id == view.current().baseline), None)
    scored = {title: scores.scores(run, baseline) for title, run in finished.items()}
    if demo.on():  # A notice can name a chat server.
        trouble = ["Some questions failed, lacked evidence or were left undecided."]
        scored = {t: {**s, "notices": s["notices"] and trouble} for t, s in scored.items()}
    first = next(iter(finished.values()))
    floors = {name: v for each in scored.values() for name, v in tables.floors(each).items()}
    if first.n < RELIABLE:
        text.notice(f"{first.n} questions are too few to tell methods apart.", "warning")
    for title, each in scored.items():
        for notice in each["notices"]:
            text.notice(f"{title}. {notice}", "warning")
    _table(scored, tables.headline)
    listed = " ".join(
        f"{tables.FLOORS[name]} scores {value:.1%}." for name, value in floors.items()
    )
    st.caption(f"Brackets hold 95% intervals. A false alarm flags a sound question. {listed}")
    paper = published.published(first.family)
    st.plotly_chart(method_plot(scored, paper, floors), config=NO_TOOLBAR)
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
