"""The Heads page's headline figures, the explorer's controls and legend, and the two tables.

A study fits one probe (a linear classifier of true against false) to each attention head. The page
shows each probe's accuracy beside three *floors*, the accuracies that need no knowledge of truth.
A *projection* reduces a head's activations to two dimensions for the scatter plot.

A `Steering` adds α times a direction to some heads, and the plot draws that *shift* as an arrow.
One direction is θ, a probe's weight vector. Another is *mass-mean*, the true rows' mean activation
minus the false rows'. `view.current()` holds the visitor's choices, and `bind` ties a widget to one
of their fields.
"""

from functools import lru_cache

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import TERMS
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.projections import Projection, project
from itiviz.probing.study.study import Head, Study
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import progress, text, view, widgets
from itiviz.ui.shared.widgets import Binding, bind

_FLOORS = {
    "majority": ("Majority floor", "Always guessing the commoner label."),
    "words": ("Words floor", "A bag-of-words classifier that sees the text and not the model."),
    "shuffled": ("Shuffled floor", "The best head on shuffled labels: what luck alone can reach."),
}
_UMAP_SLOT = "umap"  # The name of this kind of background job, of which one runs at a time.
_UMAP_WAIT_SECONDS = 0.3  # A cached projection arrives within this, and needs no spinner.

cached_projection = lru_cache(maxsize=16)(project)


def show_summary(study: Study) -> None:
    """Draw the best head's accuracy and the three floors, on validation and on test."""
    validation = study.estimates["validation"]
    test = study.estimates["test"]
    # A study has either true and false answers (its kind is "contrast"), or sound and flawed
    # questions. `terms` has the words for its rows, its questions (`units`) and its two labels.
    terms = TERMS[study.kind]

    def metric(label: str, meaning: str, on_validation: float, on_test: float) -> None:
        st.metric(
            label,
            f"{on_validation:.1%}",
            f"test {on_test:.1%}",
            delta_color="off",
            delta_arrow="off",
            help=f"On validation {terms.rows}, with test below. {meaning}",
        )

    intervals = (
        f"There are {validation.n} validation {terms.units} (95% interval {validation.low:.1%} to "
        f"{validation.high:.1%}), which chose this head, and {test.n} test ones "
        f"({test.low:.1%} to {test.high:.1%}), which had no part in that choice."
    )
    columns = st.columns(4)
    with columns[0]:
        metric(f"Best head, {study.best_head}", intervals, validation.mean, test.mean)
    for column, (name, (label, meaning)) in zip(columns[1:], _FLOORS.items(), strict=True):
        with column:
            # The study's name for its floors is `baselines`.
            on_validation = getattr(study.baselines, name)
            metric(label, meaning, on_validation, getattr(study.test_baselines, name))
    text.notice(summaries.describe_best_head(study))


def placeholder_steering(study: Study) -> Steering:
    """Return a steering that does nothing, for drawing while the chosen one is not ready."""
    return select(study, choice=1)  # The top head, at α = 0.


def selected_head(study: Study) -> Head:
    """Return the head that the visitor has selected, or else the most accurate one."""
    try:
        return study.checked(view.current().heads.head or study.best_head)
    except ItivizError as error:
        text.notice(f"{error} This shows the best head, {study.best_head}.", "warning")
        return study.best_head


def projection_controls(head: Head, steering: Steering) -> Projection | None:
    """Draw the explorer's controls and return the chosen projection, or None while UMAP runs."""
    state = view.current().heads
    study = steering.require_study()
    left, right = st.columns([2, 3], gap="large")
    with left.container(horizontal=True):
        orders = {"number": "Number", "accuracy": "Value"}
        widgets.button_row("Order heads by", bind(state, "order"), orders)
        _layer_and_head_boxes(study, head)
    with right.container(horizontal=True):
        # θ′ is the weight of the best probe that is orthogonal to θ.
        methods = {"probe": "θ, θ′", "pca": "PCA", "umap": "UMAP"}
        widgets.button_row("Projection", bind(state, "projection"), methods)
        if any(row.category for row in study.dataset.rows):
            colourings = {"label": "Label", "category": "Category"}
            widgets.button_row("Colour by", bind(state, "colour"), colourings)
        else:
            state.colour = "label"
        if state.projection != "probe":
            widgets.button_row("Of", bind(state, "scope"), {"head": "Head", "steered": "Steered"})

    # PCA and UMAP can project the activations of all the steered heads together.
    joins_steered_heads = state.projection != "probe" and state.scope == "steered"
    heads = steering.heads if joins_steered_heads else (head,)
    with st.container():
        if state.projection == "umap":
            return _umap_in_background(study, heads)
        return cached_projection(study, heads, state.projection)


def _layer_and_head_boxes(study: Study, head: Head) -> None:
    def choose_layer(layer: int) -> None:
        view.current().heads.head = str(head._replace(layer=layer))

    def choose_head(index: int) -> None:
        view.current().heads.head = str(head._replace(head=index))

    n_layers, n_heads = study.accuracy.shape
    layer_binding = Binding("layer number", head.layer, choose_layer)
    st.number_input("Layer", 0, n_layers - 1, width=70, **layer_binding.for_input())
    head_binding = Binding("head number", head.head, choose_head)
    st.number_input("Head", 0, n_heads - 1, width=70, **head_binding.for_input())


def _umap_in_background(study: Study, heads: tuple[Head, ...]) -> Projection | None:
    """Run UMAP as a job, since it is slow and cannot be interrupted. Return None until it ends."""

    def run_umap(_report: object) -> Projection:
        return cached_projection(study, heads, "umap")

    request = (study.id, heads)
    job = progress.own_job(_UMAP_SLOT)
    if job is None or job.about != request:  # `about` is the request that started the job.
        job = progress.start_job(_UMAP_SLOT, "UMAP", run_umap, request)
    if job:
        job.wait(_UMAP_WAIT_SECONDS)
    running_job = jobs.running(_UMAP_SLOT)
    projection: Projection | None = job.result if job else None
    if projection is None and running_job:
        message = "Running UMAP. It compiles on first use, which takes a minute."
        progress.show_waiting(running_job, message)
    progress.show_if_failed(_UMAP_SLOT, request)
    return projection


def show_legend(head: Head, steering: Steering, projection: Projection | None) -> None:
    """Explain the marks on the heatmap and on the scatter plot."""
    if steering.is_pointwise:  # It pushes single coordinates, and not whole heads.
        sentences = ["Point-wise steering is spread over the heads."]
    elif steering.alpha:
        sentences = ["Dots mark the steered heads."]
    else:
        sentences = ["Dots mark the chosen heads."]
    if view.current().steering.heads == "picked":
        sentences.append("Click a cell to pick it or drop it.")
    else:
        sentences.append("Click a cell to select it.")
    if projection:
        sentences += _scatter_legend(head, steering, projection)
    st.caption(" ".join(sentences))


def _scatter_legend(head: Head, steering: Steering, projection: Projection) -> list[str]:
    """Return the sentences that explain the points, the dashed line and the arrow."""
    terms = TERMS[steering.require_study().kind]
    if view.current().heads.projection == "probe":
        where = ""
    elif len(projection.heads) > 1:
        where = f", in {len(projection.heads)} heads together"
    else:
        where = f", in {head}"
    sentences = [
        f"Each point is one of {len(projection.rows):,} held-out {terms.rows} (● {terms.true}, "
        f"× {terms.false}){where}."
    ]
    if projection.boundary is not None:
        sentences.append(f"The probe calls {terms.true} what lies right of the dashed line.")
    if projection.basis is None:  # Only UMAP has no linear axes.
        sentences.append("UMAP keeps neighbours, not distances, so no shift is drawn.")
    elif steering.alpha:
        sentences.append(
            f"The arrow is the {steering.direction} shift at α&nbsp;=&nbsp;{steering.alpha:g}, "
            f"from the {terms.false} {terms.rows}' mean, whether or not that head has a dot."
        )
    return sentences


def show_tables(study: Study, head: Head) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        _show_ranking(study)
    with right:
        _show_worst_examples(study, head)


@lru_cache(maxsize=4)
def _ranking_in_percent(study: Study) -> object:
    import pandas as pd  # Late, so that the charts do not wait for it.

    table = pd.DataFrame(summaries.ranked_heads(study))
    return table.assign(validation=100 * table["validation"], test=100 * table["test"])


def _show_ranking(study: Study) -> None:
    number = st.column_config.NumberColumn
    columns = {
        "validation": number(format="%.1f%%"),
        "loss": number(
            format="%.3f", help="The probe's log loss on validation. It ranks heads that tie."
        ),
        "test": number(format="%.1f%%"),
        "cosine": number(format="%.2f", help="Between the mass-mean direction and θ."),
    }
    st.subheader("Heads by accuracy")
    st.dataframe(_ranking_in_percent(study), hide_index=True, column_config=columns)


def _show_worst_examples(study: Study, head: Head) -> None:
    """Draw the held-out rows that the head's probe is most confidently wrong about."""
    terms = TERMS[study.kind]
    st.subheader(f"What {head} gets most wrong")
    examples = summaries.worst_examples(study, head)
    if not examples:
        st.caption(f"Its probe gets all the held-out {terms.rows} right.")
        return
    has_answers = study.kind == "contrast"
    order = ["label", "p_true", "question"]
    if has_answers:
        order.append("answer")
    columns = {
        "p_true": st.column_config.NumberColumn(
            f"P({terms.true})", format="%.2f", help="The probability that the probe gives."
        ),
        "question": st.column_config.Column(width=200 if has_answers else 400),
        "answer": st.column_config.Column(width=200),
    }
    st.dataframe(
        examples, column_order=order, row_height=70, hide_index=True, column_config=columns
    )
