"""The Heads page's figures, controls and tables."""

from functools import lru_cache
from typing import cast

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import TERMS
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.projections import Projection, ProjectionName, project
from itiviz.probing.study.study import Head, Study
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import demo, progress, text, view, widgets

_FLOORS = {
    "majority": ("Majority floor", "Always guessing the commoner label."),
    "words": ("Words floor", "A bag-of-words classifier that sees the text and not the model."),
    "shuffled": ("Shuffled floor", "The best head on shuffled labels: what luck gives the best."),
}
_UMAP = "umap"

projected_once = lru_cache(maxsize=16)(project)


def summary(study: Study) -> None:
    validation, test = study.estimates["validation"], study.estimates["test"]
    terms = TERMS[study.kind]
    explanation = (
        f"There are {validation.n} validation {terms.units} (95% interval {validation.low:.1%} to "
        f"{validation.high:.1%}), which chose this head, and {test.n} test ones "
        f"({test.low:.1%} to {test.high:.1%}), which chose nothing."
    )
    figures = [(f"Best head, {study.best_head}", explanation, validation.mean, test.mean)]
    for name, (label, meaning) in _FLOORS.items():
        pair = getattr(study.baselines, name), getattr(study.test_baselines, name)
        figures.append((label, meaning, *pair))
    for column, (label, meaning, on_validation, on_test) in zip(
        st.columns(4), figures, strict=True
    ):
        column.metric(
            label,
            f"{on_validation:.1%}",
            f"test {on_test:.1%}",
            delta_color="off",
            delta_arrow="off",
            help=f"On validation {terms.rows}, with test below. {meaning}",
        )
    text.notice(summaries.describe_best_head(study))


def unsteered(study: Study) -> Steering:
    """Stands in while there are no offsets to draw."""
    return select(study, 1)


def selected(study: Study) -> Head:
    try:
        return study.checked(view.current().head or study.best_head)
    except ItivizError as error:
        text.notice(f"{error} This shows the best head, {study.best_head}.", "warning")
        return study.best_head


def _coordinates(study: Study, head: Head) -> None:
    for axis, value, size in zip(Head._fields, head, study.accuracy.shape, strict=True):

        def typed(number: int, axis: str = axis) -> None:
            view.current().head = str(head._replace(**{axis: number}))

        tied = widgets.bound(f"{axis} number", value, edit=typed)
        st.number_input(axis.title(), 0, size - 1, width=70, **tied)


def projection(head: Head, steering: Steering) -> Projection | None:
    """Draws the explorer's controls. None while UMAP runs."""
    state, study = view.current(), steering.require_study()
    left, right = st.columns([2, 3], gap="large")
    with left.container(horizontal=True):
        widgets.choice("Order heads by", "order", {"number": "Number", "accuracy": "Value"})
        _coordinates(study, head)
    with right.container(horizontal=True):
        widgets.choice("Projection", "projection", {"probe": "θ, θ′", "pca": "PCA", "umap": "UMAP"})
        if any(row.category for row in study.dataset.rows):
            widgets.choice("Colour by", "colour", {"label": "Label", "category": "Category"})
        else:
            state.colour = "label"
        if state.projection != "probe" and not demo.on():
            widgets.choice("Of", "scope", {"head": "Head", "steered": "Steered"})
    several = state.projection != "probe" and state.scope == "steered"
    with st.container():
        return _projected(study, steering.heads if several else (head,), state.projection)


def legend(head: Head, steering: Steering, projected: Projection | None) -> None:
    terms, is_picking = TERMS[steering.require_study().kind], view.current().heads == "picked"
    said = [
        "Point-wise steering is spread over the heads."
        if steering.is_pointwise
        else f"Dots mark the {'steered' if steering.alpha else 'chosen'} heads.",
        f"Click a cell to {'pick it or drop it' if is_picking else 'select it'}.",
    ]
    if projected:
        several, is_probe = len(projected.heads), view.current().projection == "probe"
        of = "" if is_probe else f", in {several} heads together" if several > 1 else f", in {head}"
        said.append(
            f"Each point is one of {len(projected.rows):,} held-out {terms.rows} (● {terms.true}, "
            f"× {terms.false}){of}."
        )
        if projected.boundary is not None:
            said.append(f"The probe calls {terms.true} what lies right of the dashed line.")
        if projected.basis is None:
            said.append("UMAP keeps neighbours, not distances, so no shift is drawn.")
        elif steering.alpha:
            said.append(
                f"The arrow is the {steering.direction} shift at α&nbsp;=&nbsp;{steering.alpha:g}, "
                f"from the {terms.false} {terms.rows}' mean, whether or not that head has a dot."
            )
    st.caption(" ".join(said))


def _projected(study: Study, heads: tuple[Head, ...], method: ProjectionName) -> Projection | None:
    """UMAP is slow and cannot be interrupted, so it runs as a job while the page goes on."""
    if method != "umap":
        return projected_once(study, heads, method)
    asked, job = (study.id, heads), progress.own(_UMAP)
    if not (job and job.about == asked):
        job = progress.begin(_UMAP, "UMAP", lambda _: projected_once(study, heads, method), asked)
    if job:
        job.wait(0.3)
    if not (job and job.result) and (waited := jobs.running(_UMAP)):
        progress.awaited(waited, "Running UMAP. It compiles on first use, which takes a minute.")
    progress.ended(_UMAP, asked)
    return cast(Projection | None, job and job.result)


@lru_cache(maxsize=4)
def _ranked(study: Study) -> object:
    import pandas as pd  # Late, so that the charts do not wait for it.

    table = pd.DataFrame(summaries.ranked_heads(study))
    return table.assign(validation=100 * table["validation"], test=100 * table["test"])


def tables(study: Study, head: Head) -> None:
    share, terms = st.column_config.NumberColumn, TERMS[study.kind]
    left, right = st.columns([2, 3], gap="large")
    left.subheader("Heads by accuracy")
    left.dataframe(
        _ranked(study),
        hide_index=True,
        column_config={
            "validation": share(format="%.1f%%"),
            "loss": share(
                format="%.3f", help="The probe's log loss on validation. It ranks heads that tie."
            ),
            "test": share(format="%.1f%%"),
            "cosine": share(format="%.2f", help="Between the mass-mean direction and θ."),
        },
    )
    right.subheader(f"What {head} gets most wrong")
    if examples := summaries.worst_examples(study, head):
        right.dataframe(
            examples,
            column_order=("label", "p_true", "question", *["answer"] * (study.kind == "contrast")),
            row_height=70,
            hide_index=True,
            column_config={
                "p_true": share(f"P({terms.true})", format="%.2f", help="Says the probe."),
                "question": st.column_config.Column(width=200 if study.kind == "contrast" else 400),
                "answer": st.column_config.Column(width=200),
            },
        )
    else:
        right.caption(f"Its probe gets all the held-out {terms.rows} right.")
