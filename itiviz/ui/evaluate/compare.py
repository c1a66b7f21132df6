"""The paper's comparisons."""

import streamlit as st

from itiviz.backend import evaluating
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.amounts import data_curve
from itiviz.steering.evaluation import comparisons
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Comparison
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import work
from itiviz.ui.shared import text, view, widgets

_EXPLAINED = {
    "directions": "The same heads, pushed along each direction that the sidebar's box explains. "
    "Learned offsets, once trained, use their own heads.",
    "selection": "Head-wise moves the K most accurate heads. Point-wise moves as many single "
    "coordinates, those that one probe on all heads weighs most. All heads selects nothing.",
    "data": "Probes, the top K and the direction are fitted again on fewer questions. "
    "Cosine is between that direction and the one from all the data.",
}


def section(steering: Steering, protocol: Protocol) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.choice("Vary", "vary", display.SUBJECTS)
        subject = view.current().vary
        result = comparisons.known_comparison(steering, subject, protocol)
        work.button(
            "Compare again" if result else "Compare",
            f"{display.SUBJECTS[subject]}, at the KL of {steering.setting}",
            lambda progress: evaluating.compare(steering, subject, protocol, progress=progress),
            primary=not result,
        )
    st.caption(
        f"{_EXPLAINED[subject]} Each row's α is set so that it costs the same KL as "
        f"{steering.setting}."
    )
    work.status()
    if not result:
        work.invite("Press Compare to score each of these on the test questions.")
    else:
        figures(result)


def figures(result: Comparison) -> None:
    text.notice(result.reading)
    for warning in result.warnings:
        text.notice(warning, "warning")
    st.html(markup.table(display.comparison(result)))
    st.caption(display.UNITS)
    work.judge_note(result)
    if result.subject == "data":
        st.plotly_chart(data_curve(result), config=TOOLBAR)
    work.downloads(result)
