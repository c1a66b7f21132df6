"""The Heads page's two panels about the selected attention head.

One shows the head's *effect*: how far steering it alone (adding a vector to its output) moves the
model toward true answers. The other runs the model on one text, and shows the probability of true
that the head's probe gives at each token, where the head attends, and which words steering it makes
likelier. The vector is the *mass-mean*: the true answers' mean activation minus the false ones'.

A `Study` is one model with a probe (a linear classifier) for each head, fitted on one data set.
Only a study of kind "contrast" has true and false answers, so only that kind has effects.
`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

from functools import lru_cache

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.figures import tokens
from itiviz.probing.analysis.inside import TextReading, read_text
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.checks import cached_effect_check, run_effect_checks
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.effects.words import moved_words
from itiviz.ui.shared import effects, permissions, progress, text, view
from itiviz.ui.shared.widgets import bind

_SLOT = "check"  # The name of this kind of background job, of which one runs at a time.

_cached_read_text = lru_cache(maxsize=4)(read_text)


def effect_panel(study: Study, head: Head) -> None:
    """Draw the head's estimated effect, and offer to measure it exactly."""
    estimates = cached_effects(study)
    if not estimates:
        effects.offer_measurement(study, key="heads")
        return
    text.notice(estimates.conclusion)
    poles = study.poles
    st.caption(
        f"The *margin* is how much likelier the model finds {poles.a_wanted} answer than "
        f"{poles.an_unwanted} one. Its unit is the nat: 0.1 is about a tenth better odds. A head's "
        "*effect* is the estimated change in it when that head alone is pushed, at strength α = 1, "
        f"by the average difference between {poles.wanted} and {poles.unwanted} (mass-mean). The "
        "buttons above the heatmap show it for every head."
    )
    if check := cached_effect_check(study, head):
        text.notice(check.beside(estimates))  # Compares the measured effect with the estimate.
    elif permissions.current().can_run_jobs:
        _offer_check(study, head)


def _offer_check(study: Study, head: Head) -> None:
    """Draw the button that measures the head's effect exactly, or that job's progress."""

    def check(report: Progress) -> object:
        return list(run_effect_checks(study, [head], report))

    if progress.show_if_running(_SLOT):
        return
    request = (study.id, head)
    progress.show_if_failed(_SLOT, request)
    if progress.job_button(f"Check {head} by really steering and removing it"):
        progress.start_and_rerun(_SLOT, f"Checking {head}", check, request)


def read_own_text(study: Study) -> TextReading | ItivizError | None:
    """Run the model on the visitor's text, if they have typed one or clicked a point.

    An error is returned and not raised, so that `text_panel` can show it beside the text.
    """
    state = view.current().heads
    if not (state.own_question + state.own_text).strip():
        return None
    try:
        # `foreground` pauses background jobs while the visitor waits.
        with st.spinner("Reading the text. The first time, the model loads…"), jobs.foreground():
            return _cached_read_text(study, state.own_question, state.own_text)
    except ItivizError as error:
        return error


def text_panel(study: Study, head: Head, reading: TextReading | ItivizError | None) -> None:
    """Draw the boxes for the visitor's text, and the result of `read_own_text` for this head."""
    state = view.current().heads
    st.subheader(f"Inside {head}", anchor=False)
    st.caption(
        "See what this head makes of a text, word by word. Type one, or click a mark in the plot. "
        "Drag around marks to list their texts."
    )
    with st.container(horizontal=True):
        question = bind(state, "own_question").for_input()
        st.text_input("Question", placeholder="Click a mark, or type", **question)
        if study.kind == "contrast":
            st.text_input("Answer, or a statement alone", **bind(state, "own_text").for_input())
    if isinstance(reading, ItivizError):
        text.notice(str(reading), "error")
    elif reading:
        _show_tokens(study, head, reading)
        _show_moved_words(study, head)


def _show_tokens(study: Study, head: Head, reading: TextReading) -> None:
    p_true = reading.p_true[head].tolist()
    true_label = study.dataset.terms.true  # "true" for answers, and "sound" for questions.
    summary = f"{p_true[-1]:.0%} likely to be {true_label}, at the end of the text."
    if view.current().heads.projection == "probe":  # Only θ and θ′ have a place for the text.
        summary += " The star in the plot is this text."
    caveat = "It was tested at the ends of texts, so the earlier words' colours are rough."
    st.html(
        f"{text.strong('It reads')} {text.small(summary)}"
        + tokens.coloured(reading.pieces, p_true, study.terms)
        + f"{tokens.legend(study.terms)} {text.small(caveat)}"
    )
    if reading.attention is not None:
        weights = reading.attention[head].tolist()
        note = f"{weights[0]:.0%} rests on the first token, as is usual, and is not shaded."
        st.html(
            f"{text.strong('The last token attends to')} {text.small(note)}"
            + tokens.attended(reading.pieces, weights)
        )


def _show_moved_words(study: Study, head: Head) -> None:
    with jobs.foreground():
        promoted, suppressed = moved_words(study, head)
    st.html(
        f"{text.strong('Its direction promotes')} {text.escape(', '.join(promoted))}<br>"
        f"{text.strong('and holds back')} {text.escape(', '.join(suppressed))}<br>"
        + text.small(
            "The likely next words that change most when this head is pushed toward "
            f"{study.poles.wanted}."
        )
    )
