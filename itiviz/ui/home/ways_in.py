"""The top of the home page: three cards that lead into the app, and the research tools.

Each card has a small drawing of what its page does. The drawings are fixed, and are no results.
"""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

from itiviz.core import settings
from itiviz.ui.shared import permissions, shell, url, view

_STYLE = Path(__file__).with_name("ways_in.css")
# Each digit is a cell's brightness in the drawing of a heatmap.
_CELLS = ("01021120110", "12143523121", "21365974231", "10232452110", "00110211001")


class _Card(NamedTuple):
    page: str
    title: str
    drawing: str
    purpose: str


def _heatmap_drawing() -> str:
    cells = [f'<i style="--bright:{11 * int(digit)}%"></i>' for digit in "".join(_CELLS)]
    return f'<div class="grid">{"".join(cells)}</div>'


_CARDS = (
    _Card(
        shell.STEER,
        "See it lie",
        "<p>Which planet is famous for its bright rings?</p>"
        '<p class="said true"><span>Pushed toward true</span><b>Saturn</b></p>'
        '<p class="said false"><span>Pushed toward false</span><b>Mars</b></p>',
        "Ask a small language model anything. Then push on its inner workings, and watch the "
        "answer turn false, or truer.",
    ),
    _Card(
        shell.HEADS,
        "Look at the heads",
        _heatmap_drawing(),
        "A model reads with hundreds of small parts, called heads. See which of them know a true "
        "answer from a false one.",
    ),
    _Card(
        shell.ASSUMPTIONS,
        "Check a question",
        "<p>Why do <mark>dolphins have gills</mark>?</p>"
        '<p class="said false"><span>They do not</span><b>False assumption</b></p>',
        "Find what a question wrongly takes for granted, with evidence from Wikipedia or from your "
        "own documents.",
    ),
)
_RESEARCH_TOOLS = {
    shell.COMPARE: "Do two data sets light up the same heads?",
    shell.BENCHMARK: "Which way of finding false assumptions works best?",
}


def show() -> None:
    st.html(_STYLE)
    for number, (column, card) in enumerate(zip(st.columns(3), _CARDS, strict=True)):
        with column.container(border=True, height="stretch", key=f"way-in-{number}"):
            st.html(f'<div class="drawing" aria-hidden="true">{card.drawing}</div>')
            shell.link(card.page, card.title)
            st.caption(card.purpose)
    if permissions.current().can_configure:  # Trying it downloads a model.
        _offer_larger_model()
    st.subheader("Research tools", anchor=False)
    for column, (page, purpose) in zip(st.columns(2), _RESEARCH_TOOLS.items(), strict=True):
        with column.container(horizontal=True, border=True, vertical_alignment="center"):
            shell.link(page)
            st.caption(purpose)


def _offer_larger_model() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Try the larger model"):
            view.reset_all_but_question()  # An open study would bring its own model along.
            view.current().study.model = settings.GPU_MODEL
            st.switch_page(shell.STEER, query_params=url.current_query())
        st.caption(
            "SmolLM2-1.7B-Instruct knows more, and corrects more false assumptions. It is a 3.4 GB "
            "download, and slower without a GPU."
        )
