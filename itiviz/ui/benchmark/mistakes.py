"""The Benchmark page's browser of a run's errors."""

from collections import Counter

import streamlit as st

from itiviz.assumptions.benchmark import tables
from itiviz.assumptions.benchmark.runs import ERROR_TYPES, Outcome, Run
from itiviz.assumptions.explanations import describe_decision
from itiviz.data.files.writing import to_csv
from itiviz.ui.assumptions import cards
from itiviz.ui.shared import demo, text, view, widgets

_PAGE = 5
_KINDS = {"alarms": "False positives", "misses": "False negatives"}


def browser(finished: dict[str, Run]) -> None:
    st.subheader("Errors")
    state, titles = view.current(), {run.id: title for title, run in finished.items()}
    with (row := st.container(horizontal=True, vertical_alignment="bottom")):
        if not (chosen := widgets.saved("Errors of", "run", titles, next(iter(titles)), "run")):
            return
    run = finished[titles[chosen]]
    wrong = [i for i, outcome in enumerate(run.outcomes) if outcome.flagged != outcome.label]
    by_kind = {
        kind: [i for i in wrong if run.outcomes[i].label == (kind == "misses")] for kind in _KINDS
    }
    with row:
        widgets.choice(
            "Kind",
            "errors",
            _KINDS,
            "A false positive flags a sound question. A false negative misses a flawed one.",
        )
        indices = by_kind[state.errors]
        pages = max(1, -(-len(indices) // _PAGE))
        page = st.number_input("Page", 1, pages, width=130, key=f"page {run.id} {state.errors}")
    tags, start = run.tags(), (page - 1) * _PAGE
    counts = Counter(tags[i] for i in indices if i in tags)
    tagged = ", ".join(f"{count} {tag.lower()}" for tag, count in counts.most_common()) or "none"
    text.caption(
        f"{_KINDS[state.errors]}: {len(indices):,}. Page {page} of {pages}. Tagged: {tagged}."
    )
    for index in indices[start : start + _PAGE]:
        with st.container(border=True):
            st.html(_html(run.outcomes[index]))
            if not demo.on():
                _tagger(run, index, tags.get(index))
            elif index in tags:
                text.caption(f"Error type: {tags[index]}")
    if not demo.on():  # A failure can name a chat server.
        rows = tables.question_rows(run)
        st.download_button("Download every question", to_csv(rows), "questions.csv", "text/csv")


def _html(outcome: Outcome) -> str:
    breakdown = outcome.breakdown
    parts = [f"<div>{text.strong(breakdown.question)}</div>", *cards.findings(breakdown)]
    parts += [text.small(describe_decision(breakdown))] * (not outcome.error)
    notes = {
        "Failed": outcome.error and "yes" if demo.on() else outcome.error,
        "The model's interpretation": breakdown.answer,
        "The set's false assumption": outcome.flaw,
        "The set's gold evidence": outcome.gold,
    }
    return cards.stack(parts + [text.small(f"{k}: {said}") for k, said in notes.items() if said])


def _tagger(run: Run, index: int, tag: str | None) -> None:
    key = f"tag {run.id} {index}"
    st.pills(
        "Error type",
        ERROR_TYPES,
        default=tag if tag in ERROR_TYPES else None,
        key=key,
        on_change=text.reporting(lambda: run.tag(index, st.session_state[key])),
    )
