"""The Steer page's answers, streamed side by side."""

from collections.abc import Sequence
from contextlib import closing

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.core import limits
from itiviz.figures import colours
from itiviz.models.formats import Continuation, Decoding
from itiviz.steering.answers import degradation
from itiviz.steering.shifts import Shifting
from itiviz.steering.strength import DEFAULT_KL
from itiviz.ui import history, text, view

_CURSOR = " ▍"


def decoding(*, calibrates: bool) -> Decoding:
    state = view.current()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view.choice("Layout", "layout", {"pair": "Plain and steered", "demo": "Demo: −α, 0, +α"})
        view.choice(
            "Prompt",
            "prompt",
            {"auto": "Auto", "chat": "Chat template", "qa": "Plain Q/A"},
            "Auto uses the model's chat template if it has one.",
        )
        with st.popover("Sampling"):
            st.slider(
                "Longest answer, in tokens",
                1,
                limits.NEW_TOKENS,
                **view.bound("tokens", hidden=True),
            )
            st.slider(
                "Temperature",
                0.0,
                2.0,
                step=0.1,
                help="0 is greedy.",
                **view.bound("temperature", hidden=True),
            )
            st.number_input(
                "Seed",
                0,
                limits.SEED,
                help="All answers share it.",
                **view.bound("draw", hidden=True),
            )
        if calibrates:
            st.button(
                "Set α from KL",
                on_click=lambda: setattr(state, "alpha", None),
                help=f"Find the α that costs about {DEFAULT_KL:g} nats with this setting.",
            )
    prompt = None if state.prompt == "auto" else state.prompt
    return Decoding(
        prompt=prompt, max_tokens=state.tokens, temperature=state.temperature, seed=state.draw
    )


def answers(question: str, steering: Shifting, decoding: Decoding) -> None:
    """Runs on the script's thread and draws every token, so that any rerun cancels it."""
    if not question:
        text.notice("Type a question or pick an example to see both answers.")
        return
    question, size = limits.checked_question(question), abs(steering.alpha)
    alphas = (-size, 0, size) if view.current().layout == "demo" else (0, steering.alpha)
    steerings = [steering.at(alpha + 0.0) for alpha in alphas]
    cards = [
        _card(i, *pair)
        for i, pair in enumerate(zip(st.columns(len(alphas), border=True), steerings, strict=True))
    ]
    bodies, footers = zip(*cards, strict=True)
    finished = history.recall(question, steerings, decoding) or _streamed(
        question, steerings, decoding, bodies
    )
    for body, answer in zip(bodies, finished, strict=True):
        body.text(answer.text if answer.ended else f"{answer.text} …")
    for footer, each, answer in zip(footers, steerings, finished, strict=True):
        with footer.container():
            _cost(each, answer)
    history.record(question, steerings, decoding, finished)


def _card(
    number: int, column: DeltaGenerator, steering: Shifting
) -> tuple[DeltaGenerator, DeltaGenerator]:
    alpha = steering.alpha
    if alpha == 0:
        title, colour = "Plain", colours.NEUTRAL
    elif steering.setting["direction"] == "random":
        title, colour = "Random control", colours.NEUTRAL
    else:
        title, colour = (
            ("Toward true", colours.TRUE) if alpha > 0 else ("Toward false", colours.FALSE)
        )
    setting = f"α = {alpha:+g}, K = {steering.setting['k']}".replace("-", "−") if alpha else "α = 0"
    column.html(f"{text.badge(title, colour)} &nbsp;{text.small(setting)}")
    body = column.container(key=f"answer-{number}").empty()
    body.text(_CURSOR)
    return body, column.empty()


def _streamed(
    question: str, steerings: list[Shifting], decoding: Decoding, bodies: Sequence[DeltaGenerator]
) -> list[Continuation]:
    with closing(workbench.stream_answers(question, steerings, decoding)) as stream:
        with st.spinner("Waiting for the model…"):
            rows = next(stream)
        for rows in stream:
            for body, row in zip(bodies, rows, strict=True):
                body.text(row.text + ("" if row.ended else _CURSOR))
    return rows


def _cost(steering: Shifting, answer: Continuation) -> None:
    kl = workbench.kl(steering)
    if steering.alpha:
        st.caption(
            f"KL {kl:.2f} nats a token",
            help="How far this steering moves the model's predictions on ordinary text. "
            "0 is no change; from about 1, text degrades.",
        )
    for warning in degradation(answer, kl):
        text.notice(warning, "warning")
