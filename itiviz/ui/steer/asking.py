"""The Steer page's folded controls for how the model is prompted, and how its words are drawn."""

from dataclasses import replace

import streamlit as st

from itiviz.core import limits
from itiviz.models.causal.texts import Decoding
from itiviz.steering.measures.questions import split_questions
from itiviz.ui.shared import conversation, open_study, permissions, view, widgets
from itiviz.ui.shared.widgets import bind
from itiviz.ui.steer import steering_file

_MAX_EXAMPLES = 6


def purpose() -> str:
    poles = steering_file.poles()
    return (
        f"Push a language model from the inside, toward {poles.unwanted} or {poles.wanted} answers."
    )


def own_examples() -> list[str]:
    """Return some test questions of a study with named poles, as the usual ones are about facts."""
    study = open_study.current()
    if study is None or not study.poles.are_named:
        return []
    # The box for the question has one line.
    texts = [" ".join(question.text.split()) for question in split_questions(study, "test")]
    return [text for text in texts if len(text) <= limits.QUESTION_CHARACTERS][:_MAX_EXAMPLES]


def decoding() -> Decoding:
    """Return how the visitor wants the model prompted and sampled."""
    return replace(view.current().steer_page.decoding, earlier=conversation.earlier_turns())


def show_controls() -> None:
    """Draw the system prompt, the layout, the style of prompt and the sampling options."""
    state = view.current().steer_page
    poles = steering_file.poles()
    st.text_input(
        "Instructions to the model (system prompt)",
        placeholder="None: the model's own",
        max_chars=limits.QUESTION_CHARACTERS,
        help=f"The model reads this before every question. Try asking for {poles.subject} here.",
        **bind(state, "system").for_input(),
    )
    with st.container(horizontal=True, gap="medium"):
        all_three = f"{poles.unwanted.capitalize()}, plain and {poles.wanted}"
        layouts = {"demo": all_three, "pair": "Plain and pushed"}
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
