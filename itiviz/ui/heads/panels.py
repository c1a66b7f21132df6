"""The Heads page's headline, and the controls that choose what its explorer shows.

A study fits one probe (a linear classifier of true against false) to each attention head. A
*projection* reduces a head's activations to two dimensions for the scatter plot. A `Steering` adds
a vector to some heads, which the explorer marks with dots and an arrow.

`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

from functools import lru_cache

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.probing.analysis import plain_words
from itiviz.probing.analysis.projections import Projection, project
from itiviz.probing.study.study import Head, Study
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import open_study, progress, text, view, widgets
from itiviz.ui.shared.widgets import bind

_PROJECTION_MEANINGS = {
    "θ, θ′": "The two directions in a head's output that best separate the labels.",
    "PCA": "The two directions in which the output varies most, whatever the labels.",
    "UMAP": "A map that puts similar outputs near each other.",
}
_UMAP_SLOT = "umap"  # The name of this kind of background job, of which one runs at a time.
_UMAP_WAIT_SECONDS = 0.3  # A cached projection arrives within this, and needs no spinner.

cached_projection = lru_cache(maxsize=16)(project)


def purpose() -> str:
    poles = open_study.poles()
    return f"Which parts of the model tell {poles.wanted} from {poles.unwanted}?"


def show_finding(study: Study) -> None:
    """Say how good the best head is, beside what can be had without the model."""
    st.html(text.lead(*plain_words.best_head(study)))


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


def is_picking() -> bool:
    """Return whether this tab has picked heads by hand, so that the steering's section is open.

    It stays true, or the section would close under the visitor when they choose another way.
    """
    if view.current().steering.heads == "picked":
        st.session_state["has picked heads"] = True
    return "has picked heads" in st.session_state


def view_controls(study: Study) -> None:
    """Draw the controls for how the heatmap is sorted and how the scatter plot is made."""
    state = view.current().heads
    with st.container(horizontal=True, gap="medium"):
        orders = {"number": "By number", "accuracy": "Best first"}
        widgets.button_row("Heads in each layer", bind(state, "order"), orders)
        methods = {"probe": "θ, θ′", "pca": "PCA", "umap": "UMAP"}
        about_methods = text.options_help(_PROJECTION_MEANINGS)
        widgets.button_row("Axes", bind(state, "projection"), methods, about_methods)
        if any(row.category for row in study.dataset.rows):
            terms = study.terms
            by_label = f"{terms.true.capitalize()} or {terms.false}"
            colourings = {"label": by_label, "category": "Category"}
            widgets.button_row("Colour by", bind(state, "colour"), colourings)
        else:
            state.colour = "label"
        if state.projection != "probe":
            scopes = {"head": "This head", "steered": "All steered heads"}
            widgets.button_row("Output of", bind(state, "scope"), scopes)


def chosen_projection(head: Head, steering: Steering) -> Projection | None:
    """Return the projection that the controls describe, or None while UMAP runs."""
    state = view.current().heads
    study = steering.require_study()
    # PCA and UMAP can project the activations of all the steered heads together.
    joins_steered_heads = state.projection != "probe" and state.scope == "steered"
    heads = steering.heads if joins_steered_heads else (head,)
    if state.projection == "umap":
        return _umap_in_background(study, heads)
    return cached_projection(study, heads, state.projection)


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
