"""The Steer page's folded controls for how the model is prompted, and how its words are drawn."""

from dataclasses import replace

import streamlit as st

from itiviz.core import limits
from itiviz.models.causal.texts import Decoding
from itiviz.ui.shared import conversation, permissions, view, widgets
from itiviz.ui.shared.widgets import bind


def decoding() -> Decoding:
    """Return how the visitor wants the model prompted and sampled."""
    return replace(view.current().steer_page.decoding, earlier=conversation.earlier_turns())


def show_controls() -> None:
    """Draw the system prompt, the layout, the style of prompt and the sampling options."""
    state = view.current().steer_page
    st.text_input(
        "Instructions to the model (system prompt)",
        placeholder="None: the model's own",
        max_chars=limits.QUESTION_CHARACTERS,
        help="The model reads this before every question. Try asking for the truth here.",
        **bind(state, "system").for_input(),
    )
    with st.container(horizontal=True, gap="medium"):
        layouts = {"demo": "False, plain and true", "pair": "Plain and pushed"}
        # Until the visitor chooses a layout, the field is empty.
        layout = bind(state, "layout", shown=state.layout or "demo")
        widgets.button_row("Answers shown", layout, layouts)
        widgets.button_row(
            "Ask as",
            bind(state, "prompt"),
            {"auto": "Automatic", "chat": "A chat", "qa": "Plain question and answer"},
            "Automatic is a chat, if the model was made for chatting.",
        )
    length_cell, temperature_cell, seed_cell = st.columns(3, gap="medium")
    length_cell.slider(
        "Longest answer",
        1,
        permissions.current().max_answer_tokens,
        help="In tokens. A token is a short word, or a part of a longer one.",
        **bind(state, "max_tokens").for_input(),
    )
    temperature_cell.slider(
        "Randomness (temperature)",
        0.0,
        2.0,
        step=0.1,
        help="At 0 the model always takes its likeliest word.",
        **bind(state, "temperature").for_input(),
    )
    seed_cell.number_input(
        "Seed",
        0,
        limits.SEED,
        help="Another seed gives other random choices. All the answers share it.",
        **bind(state, "seed").for_input(),
    )
