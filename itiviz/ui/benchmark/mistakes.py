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
from itiviz.ui.assumptions import cards, verdicts, viewer
from itiviz.ui.shared import permissions, text, view, widgets
from itiviz.ui.shared.widgets import bind

_ERRORS_PER_PAGE = 5
_ERROR_KINDS = {"alarms": "False alarms", "misses": "Missed"}
_ABOUT_ERRORS = {
    "alarms": "These questions assume nothing false, but were flagged.",
    "misses": "These questions assume something false, but were not flagged.",
}


def show_errors(runs_by_title: dict[str, Run]) -> None:
    """Draw the controls that choose a run, a kind of error and a page, and then that page."""
    state = view.current().benchmark
    titles = {run.id: title for title, run in runs_by_title.items()}
    state.run = state.run or next(iter(titles))
    st.subheader("What a run got wrong", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run_id = widgets.saved_item_box("Errors of", bind(state, "run"), titles, noun="run")
        if not run_id:
            return
        run = runs_by_title[titles[run_id]]
        errors = {
            "alarms": _error_indices(run, is_flawed=False),
            "misses": _error_indices(run, is_flawed=True),
        }
        kind: str = state.errors
        if kind == "auto":
            kind = max(errors, key=lambda name: len(errors[name]))
        labels = {name: f"{label} ({len(errors[name]):,})" for name, label in _ERROR_KINDS.items()}
        widgets.button_row("Kind", bind(state, "errors", shown=kind), labels, show_label=False)
    indices = errors[kind]

    tags = run.tags()
    tag_counts = Counter(tags[index] for index in indices if index in tags)
    tag_summary = ", ".join(f"{count} {tag.lower()}" for tag, count in tag_counts.most_common())
    if indices:
        text.caption(f"{_ABOUT_ERRORS[kind]} Tagged: {tag_summary or 'none'}.")
    else:
        text.caption("This run made no error of this kind.")
    n_pages = math.ceil(len(indices) / _ERRORS_PER_PAGE)
    page = st.pagination(n_pages, key=f"page {run.id} {kind}") if n_pages > 1 else 1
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
    parts = [
        f"<b>{cards.question_html(breakdown)}</b>",
        verdicts.assumptions_html(breakdown, open_false=True),
    ]
    if not outcome.error:
        parts.append(text.small(describe_decision(breakdown)))
    elif permissions.current().can_see_server_details:
        parts.append(text.small(f"Failed: {outcome.error}"))
    else:
        parts.append(text.small("Failed: yes"))
    notes = {
        "The model's interpretation": breakdown.answer,
        "The false assumption, according to the set": outcome.flaw,
        "The passage that settles it, according to the set": outcome.gold,
    }
    for label, note in notes.items():
        if note:
            parts.append(text.small(f"{label}: {note}"))
    return cards.stack(parts)


def _tag_buttons(run: Run, index: int, tag: str | None) -> None:
    """Draw a button for each type of error. A visitor who may not edit sees only the tag."""
    if not permissions.current().can_edit_saved_work:
        if tag is not None:
            text.caption(f"Why it went wrong: {tag}")
        return
    key = f"tag {run.id} {index}"
    st.pills(
        "Why did it go wrong?",
        ERROR_TYPES,
        default=tag if tag in ERROR_TYPES else None,
        key=key,
        on_change=text.showing_errors(lambda: run.tag(index, st.session_state[key])),
    )
