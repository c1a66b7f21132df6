"""The places of the Steer page, from top to bottom.

The page is not filled in that order: the controls come first, since the answers depend on them, and
the slow parts come last. So every part is handed its place, and nothing moves while they arrive.
"""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

_STYLE = f"<style>{Path(__file__).with_name('steer.css').read_text('utf-8')}</style>"


@dataclass(frozen=True)
class Places:
    """The first screen has the places down to `scan`. The rest are folded."""

    question: DeltaGenerator
    answers: DeltaGenerator
    sliders: DeltaGenerator
    scan: DeltaGenerator
    explanation: DeltaGenerator
    pushing: DeltaGenerator
    asking: DeltaGenerator
    file: DeltaGenerator
    effect: DeltaGenerator
    history: DeltaGenerator


def places() -> Places:
    st.html(_STYLE)
    with st.container(key="steer", gap="xsmall"):
        question = st.container(gap="xsmall")
        answers = st.container(key="cards", gap="xsmall")
        sliders = st.container(key="sliders")
        scan = st.container(key="scan-panel", gap=None)
    with st.container(gap="xsmall"):
        return Places(
            question=question,
            answers=answers,
            sliders=sliders,
            scan=scan,
            explanation=st.container(),
            pushing=st.expander("How the model is pushed"),
            asking=st.expander("How the model is asked"),
            file=st.container(),
            effect=st.container(),
            history=st.container(),
        )
