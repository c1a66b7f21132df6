"""The Evaluate page's Compare section: the current steering against variants of it.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. By
default those are the heads from which a *probe*, a linear classifier, best tells true answers from
false ones. The *protocol* is the choice of test questions and of how they are scored.

One *subject* is varied: the direction (the method that finds the vectors), the way of selecting
heads, or the amount of data. Each variant's α is set so that it changes the model as much, by KL
divergence, as the current steering.
"""

import streamlit as st

from itiviz.backend import evaluating
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.amounts import data_curve
from itiviz.steering.evaluation import comparisons
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Comparison
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single, work
from itiviz.ui.shared import controls, open_study, permissions, shell, text, view, widgets
from itiviz.ui.shared.widgets import bind

# The caption for each subject. "Learned offsets" are vectors that are found by training.
_ABOUT_SUBJECTS = {
    "directions": "The same heads, pushed in the direction that each method finds. A learned "
    "steering, once trained, uses its own heads.",
    "selection": "“Head-wise” moves the K most accurate heads. “Point-wise” moves as many single "
    "coordinates as K heads have, choosing those that one probe on all heads weighs most. "
    "“All heads” moves every head.",
    "data": "Probes, the top K and the direction are fitted again on fewer questions. "
    "Cosine is between that direction and the one from all the data.",
}


def show_section(steering: Steering, protocol: Protocol) -> None:
    """Draw the choice of subject, the button that compares, and the saved comparison if any."""
    if steering.study is None:
        _explain_missing_study()
        return
    state = view.current().evaluate  # This visitor's choices. `bind` ties a widget to one of them.
    subject = state.vary
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.button_row("Vary", bind(state, "vary"), display.SUBJECTS)
        result = comparisons.known_comparison(steering, subject, protocol)
        work.start_button(
            "Compare again" if result else "Compare",
            f"{display.SUBJECTS[subject]}, at the KL of {steering.setting}",
            lambda report: evaluating.compare(steering, subject, protocol, progress=report),
            primary=not result,
        )
    st.caption(
        f"{_ABOUT_SUBJECTS[subject]} Each row's α is set so that it does the same damage (KL) as "
        f"{steering.setting}."
    )
    work.show_status()
    if result:
        show_result(result)
    else:
        work.show_no_result("Press Compare to score each of these on the test questions.")


def _explain_missing_study() -> None:
    text.notice(
        "Comparing fits the steering again by other methods, which needs a steering that was made "
        "from a study: a model read on a set of true and false answers."
    )
    if open_study.current():
        controls.mass_mean_button()
    elif permissions.current().can_run_jobs:
        shell.link(shell.HEADS, "Look at the heads, which builds a study")


def show_result(result: Comparison) -> None:
    """Draw the conclusion (`reading`), the warnings, the table of variants and the downloads."""
    text.notice(result.reading)
    for warning in result.warnings:
        text.notice(warning, "warning")
    st.html(markup.table(display.comparison(result)))
    st.caption(display.UNITS)
    single.show_glossary(result)
    # If a model graded written answers, this says how well it agrees with people.
    work.show_judge_agreement(result)
    if result.subject == "data":
        st.plotly_chart(data_curve(result), config=TOOLBAR)
    work.download_buttons(result)
