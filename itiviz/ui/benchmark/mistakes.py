"""The Benchmark page's list of the questions that a method got wrong, a few at a time.

A method looks for false assumptions in questions. A question is *flawed* if it has one, and
otherwise *sound*. A `Run` holds one method's `Outcome` for each question: the true `label` (True is
flawed), whether the method `flagged` it, and the `breakdown`, which lists the assumptions that the
method found and whether each holds.

The visitor can tag each error with its type, and the tags are saved with the run. `view.current()`
holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

import math
from collections import Counter

import streamlit as st

from itiviz.assumptions.benchmark import tables
from itiviz.assumptions.benchmark.runs import ERROR_TYPES, Outcome, Run
from itiviz.assumptions.explanations import describe_decision
from itiviz.data.files.writing import to_csv
from itiviz.ui.assumptions import cards, viewer
from itiviz.ui.shared import permissions, text, view, widgets
from itiviz.ui.shared.widgets import bind

_ERRORS_PER_PAGE = 5
_ERROR_KINDS = {"alarms": "False positives", "misses": "False negatives"}


def show_errors(runs_by_title: dict[str, Run]) -> None:
    """Draw the controls that choose a run, a kind of error and a page, and then that page."""
    state = view.current().benchmark
    titles = {run.id: title for title, run in runs_by_title.items()}
    state.run = state.run or next(iter(titles))
    st.subheader("Errors")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run_id = widgets.saved_item_box("Errors of", bind(state, "run"), titles, noun="run")
        if not run_id:
            return
        run = runs_by_title[titles[run_id]]
        widgets.button_row(
            "Kind",
            bind(state, "errors"),
            _ERROR_KINDS,
            "A false positive flags a sound question. A false negative misses a flawed one.",
        )
        indices = _error_indices(run, is_flawed=state.errors == "misses")
        n_pages = max(1, math.ceil(len(indices) / _ERRORS_PER_PAGE))
        page = st.number_input("Page", 1, n_pages, width=130, key=f"page {run.id} {state.errors}")

    tags = run.tags()
    tag_counts = Counter(tags[index] for index in indices if index in tags)
    tag_summary = ", ".join(f"{count} {tag.lower()}" for tag, count in tag_counts.most_common())
    text.caption(
        f"{_ERROR_KINDS[state.errors]}: {len(indices):,}. Page {page} of {n_pages}. "
        f"Tagged: {tag_summary or 'none'}."
    )
    start = (page - 1) * _ERRORS_PER_PAGE
    for index in indices[start : start + _ERRORS_PER_PAGE]:
        with st.container(border=True):
            viewer.offer(run.outcomes[index].breakdown)
            st.html(_outcome_html(run.outcomes[index]))
            _tag_buttons(run, index, tags.get(index))
    if permissions.current().can_see_server_details:  # An error can name a model's server.
        rows = tables.question_rows(run)
        st.download_button("Download every question", to_csv(rows), "questions.csv", "text/csv")


def _error_indices(run: Run, *, is_flawed: bool) -> list[int]:
    """Return the positions of the flawed, or of the sound, questions that the method got wrong."""
    return [
        index
        for index, outcome in enumerate(run.outcomes)
        if outcome.label == is_flawed and outcome.flagged != outcome.label
    ]


def _outcome_html(outcome: Outcome) -> str:
    """Return the question, what the method found, and what the data set says about it."""
    breakdown = outcome.breakdown
    parts = [f"<div>{text.strong(breakdown.question)}</div>", *cards.assumption_cards(breakdown)]
    if not outcome.error:
        parts.append(text.small(describe_decision(breakdown)))
    elif permissions.current().can_see_server_details:
        parts.append(text.small(f"Failed: {outcome.error}"))
    else:
        parts.append(text.small("Failed: yes"))
    notes = {
        "The model's interpretation": breakdown.answer,
        "The set's false assumption": outcome.flaw,
        "The set's gold evidence": outcome.gold,  # The passage that settles the question.
    }
    for label, note in notes.items():
        if note:
            parts.append(text.small(f"{label}: {note}"))
    return cards.grid(parts)


def _tag_buttons(run: Run, index: int, tag: str | None) -> None:
    """Draw a button for each type of error. A visitor who may not edit sees only the tag."""
    if not permissions.current().can_edit_saved_work:
        if tag is not None:
            text.caption(f"Error type: {tag}")
        return
    key = f"tag {run.id} {index}"
    st.pills(
        "Error type",
        ERROR_TYPES,
        default=tag if tag in ERROR_TYPES else None,
        key=key,
        on_change=text.showing_errors(lambda: run.tag(index, st.session_state[key])),
    )
