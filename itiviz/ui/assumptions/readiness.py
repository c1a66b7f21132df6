"""Finds out whether a checking method has to be trained first, and offers to do that.

A `Method` is a way of finding a question's false assumptions, and is made of named steps. Two
things may need training, each in a background job, on *premise sets*: questions that are labelled
as having a false assumption or not.

- The text classifier of a method with the step "classify".
- Probes, which are linear classifiers on the model's attention heads. A method with the step
  "read_heads" cannot run without them. A method with the step "decompose", which checks each
  assumption against evidence, can. Once the probes exist, it shows them as a second opinion.
"""

from dataclasses import replace
from functools import partial

import streamlit as st

from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.second_opinion import fitting
from itiviz.backend import checking
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.ui.assumptions import opinion
from itiviz.ui.shared import permissions, progress, text

# A slot names a kind of background job, of which one runs at a time.
_CLASSIFIER_SLOT = "training"
_PROBES_SLOT = "heads"
# Rough speeds on 2 cores, for telling the visitor how long it will take.
_CLASSIFIER_ROWS_PER_MINUTE = 130
_PROBE_ROWS_PER_MINUTE = 800


def require_ready(method: Method) -> Method | None:
    """Return the method to run, or None while it waits for training, which the page then offers."""
    if method.has_step("classify"):
        return method if _require_classifier(method) else None
    if method.has_step("decompose") or method.has_step("read_heads"):
        return _with_probes_if_fitted(method)
    return method


def _train(method: Method, report: Progress) -> object:
    """Get the method ready to check questions, which trains and saves whatever it lacks."""
    return checking.checker(method, evidence="none", text="", progress=report)


def _require_classifier(method: Method) -> bool:
    """Return whether the classifier is trained. Draw its accuracy, or else the way to train it."""
    if progress.show_if_running(_CLASSIFIER_SLOT):
        return False
    progress.show_if_failed(_CLASSIFIER_SLOT, method, "The last training was stopped.")
    if not method.train:
        text.notice("Choose the labelled questions to train on, under Settings.")
        return False
    datasets = supervised.training_sets(method.train)
    accuracy = supervised.held_out_accuracy(datasets, method.preset, method.encoder)
    if accuracy is not None:  # Only a classifier that is trained and saved has one.
        st.caption(
            f"It was right on {accuracy:.0%} of the questions that were kept out of its training."
        )
        return True

    n_rows = sum(len(dataset.rows) for dataset in datasets)
    minutes = max(1, round(n_rows / _CLASSIFIER_ROWS_PER_MINUTE))
    text.notice(
        f"This classifier is not trained yet. By default that takes about {minutes} min on 2 cores."
    )
    if progress.job_button("Train it", primary=True):
        title = "Training the classifier"
        work = partial(_train, method)
        progress.start_and_rerun(_CLASSIFIER_SLOT, title, work, method, pausable=False)
    return False


def _with_probes_if_fitted(method: Method) -> Method | None:
    """Switch the second opinion on if its probes are fitted, and otherwise offer to fit them."""
    allowed = permissions.current()
    with_probes = replace(method, witnesses=True)  # That field asks for the second opinion.
    try:
        rows_left = fitting.rows_left_to_read(with_probes)
    except ItivizError as error:
        if method.has_step("read_heads"):
            raise
        # `redact` hides a message that names a path from visitors who may not see paths.
        text.caption(allowed.redact(f"There is no second opinion. {error}"))
        return method
    if rows_left is None:  # The probes are fitted already.
        return with_probes
    if allowed.can_run_jobs:
        _offer_to_fit_probes(with_probes, rows_left)
    elif method.has_step("read_heads"):
        # The app is a public demo. "atomic" is the default method, which needs no probes.
        text.notice("This demo has no trained detector. Choose the first method under Settings.")
    can_run_as_it_is = fitting.rows_left_to_read(method) is None
    return method if can_run_as_it_is else None


def _offer_to_fit_probes(method: Method, rows_left: int) -> None:
    """Draw the button that fits them. It is folded away if they are only a second opinion."""
    if progress.show_if_running(_PROBES_SLOT):
        return
    progress.show_if_failed(_PROBES_SLOT, method)
    is_needed = method.has_step("read_heads")
    minutes = max(1, round(rows_left / _PROBE_ROWS_PER_MINUTE))
    with st.expander("Get a second opinion from inside the model", expanded=is_needed):
        text.caption(
            f"{opinion.ABOUT_THE_DETECTOR} It is trained once, which takes about {minutes} min "
            "with the default model on 2 cores."
        )
        pressed = progress.job_button("Train the detector", primary=is_needed)
    if pressed:
        title = "Training the detector. It pauses during a check."
        progress.start_and_rerun(_PROBES_SLOT, title, partial(_train, method), method)
