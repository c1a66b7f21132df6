"""The Steer page's answers, streamed side by side."""

from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import chain
from statistics import fmean

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.core import limits
from itiviz.figures import colours, tokens
from itiviz.models.formats import Continuation, Decoding
from itiviz.probing.study import Study
from itiviz.steering.answers import degradation
from itiviz.steering.meter import Meter, watched
from itiviz.steering.shifts import Shifting
from itiviz.steering.strength import DEFAULT_KL
from itiviz.ui import demo, history, meter, text, view
from itiviz.ui.history import Request

_CURSOR = " ▍"


def decoding(*, has_study: bool) -> Decoding:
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
                demo.longest_answer(),
                **view.tucked("tokens"),
            )
            st.slider(
                "Temperature",
                0.0,
                2.0,
                step=0.1,
                help="0 is greedy.",
                **view.tucked("temperature"),
            )
            st.number_input(
                "Seed",
                0,
                limits.SEED,
                help="All answers share it.",
                **view.tucked("draw"),
            )
        if has_study and not demo.on():
            st.button(
                "Set α from KL",
                on_click=lambda: setattr(state, "alpha", None),
                help=f"Find the α that costs about {DEFAULT_KL:g} nats with this setting.",
            )
        if has_study:
            st.toggle(
                "Truth meter",
                help="Colours each token by what the top heads make of the answer so far.",
                **view.bound("meter"),
            )
    prompt = None if state.prompt == "auto" else state.prompt
    return Decoding(
        prompt=prompt, max_tokens=state.tokens, temperature=state.temperature, seed=state.draw
    )


def answers(
    question: str, steering: Shifting, decoding: Decoding, study: Study | None = None
) -> None:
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
    request = Request(question, decoding, watched(study) if study else ())
    gauge = meter.shown(study, decoding) if study else None
    finished = _streamed(request, steerings, bodies, gauge)
    for footer, each, answer in zip(footers, steerings, finished, strict=True):
        with footer.container():
            _cost(each, answer, gauge)
    history.record(request, steerings, finished)
    if study:
        pairs = zip(steerings, finished, strict=True)
        named = [(_title(s)[0], (s.alpha > 0) - (s.alpha < 0), answer) for s, answer in pairs]
        meter.panel(study, decoding, gauge, named)


def _draw(body: DeltaGenerator, answer: Continuation, tail: str, gauge: Meter | None) -> None:
    body.html(tokens.coloured(answer.pieces, gauge.p_true(answer) if gauge else [], tail))


def _title(steering: Shifting) -> tuple[str, str]:
    if steering.alpha == 0:
        return "Plain", colours.NEUTRAL
    if steering.setting["direction"] == "random":
        return f"Random control, {'+' if steering.alpha > 0 else '−'}α", colours.NEUTRAL
    return ("Toward true", colours.TRUE) if steering.alpha > 0 else ("Toward false", colours.FALSE)


def _card(
    number: int, column: DeltaGenerator, steering: Shifting
) -> tuple[DeltaGenerator, DeltaGenerator]:
    alpha, (title, colour) = steering.alpha, _title(steering)
    setting = f"α = {alpha:+g}, K = {steering.setting['k']}".replace("-", "−") if alpha else "α = 0"
    column.html(f"{text.badge(title, colour)} &nbsp;{text.small(setting)}")
    body = column.container(key=f"answer-{number}").empty()
    _draw(body, Continuation(), _CURSOR, None)
    return body, column.empty()


def _streamed(
    request: Request,
    steerings: list[Shifting],
    bodies: Sequence[DeltaGenerator],
    gauge: Meter | None,
) -> list[Continuation]:
    (question, decoding, heads), rows = request, history.recall(request, steerings)

    def draw(changed: Collection[Shifting], tail: str) -> None:
        for body, steering in zip(bodies, steerings, strict=True):
            if steering in changed:
                _draw(body, rows[steering], "" if rows[steering].ended else tail, gauge)

    draw(rows, " …")
    if new := [steering for steering in steerings if steering not in rows]:
        with closing(workbench.stream_answers(question, new, decoding, heads)) as stream:
            with st.spinner("Waiting for the model…"):
                first = next(stream)
            for step in chain([first], stream):
                rows.update(zip(new, step, strict=True))
                draw(new, _CURSOR)
        draw(new, " …")
    return [rows[steering] for steering in steerings]


def _cost(steering: Shifting, answer: Continuation, gauge: Meter | None) -> None:
    if gauge and (readings := gauge.p_true(answer)):
        st.caption(f"Mean reading {fmean(readings):.2f}")
    kl = workbench.kl(steering)
    if steering.alpha:
        st.caption(
            f"KL {kl:.2f} nats a token",
            help="How far this steering moves the model's predictions on ordinary text. "
            "0 is no change; from about 1, text degrades.",
        )
    for warning in degradation(answer, kl):
        text.notice(warning, "warning")
