"""The Steer page's answers, streamed side by side."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from statistics import fmean

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.core import limits
from itiviz.figures import colours, tokens
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.probing.study.study import Study
from itiviz.steering.answers import degradation
from itiviz.steering.directions.table import RANDOM, is_trained
from itiviz.steering.measures.strength import DEFAULT_KL
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import conversation, demo, text, view, widgets
from itiviz.ui.steer import history, meter
from itiviz.ui.steer.history import Asking

_CURSOR = " ▍"


def show(question: str, steering: Steering, study: Study | None = None) -> None:
    """The study, if there is one, lends its truth meter."""
    _answers(question, steering, _decoding(steering, has_study=bool(study)), study)


def _decoding(steering: Steering, *, has_study: bool) -> Decoding:
    state, is_learned = view.current(), is_trained(steering.setting.direction)
    if is_learned and not state.layout:
        state.layout = "demo"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        layouts = {"demo": "−α, 0 and +α", "pair": "Plain and steered"}
        widgets.choice("Layout", "layout", layouts, shown=state.layout or "pair")
        widgets.choice(
            "Prompt",
            "prompt",
            {"auto": "Auto", "chat": "Chat template", "qa": "Plain Q/A"},
            "Auto uses the model's chat template if it has one.",
        )
        st.text_input(
            "System prompt",
            placeholder="None: the model's own",
            max_chars=limits.QUESTION_CHARACTERS,
            width=260,
            help="Stands before the question, for every answer. Try asking for the truth here.",
            **widgets.bound("system"),
        )
        with st.popover("Sampling"):
            st.slider(
                "Longest answer, in tokens",
                1,
                demo.longest_answer(),
                **widgets.bound("tokens"),
            )
            st.slider(
                "Temperature",
                0.0,
                2.0,
                step=0.1,
                help="0 is greedy.",
                **widgets.bound("temperature"),
            )
            st.number_input(
                "Seed",
                0,
                limits.SEED,
                help="All answers share it.",
                **widgets.bound("draw"),
            )
        if has_study and not (is_learned or demo.on()):
            st.button(
                "Set α from KL",
                on_click=lambda: setattr(state, "alpha", None),
                help=f"Find the α that costs about {DEFAULT_KL:g} nats with this setting.",
            )
        if has_study:
            st.toggle(
                "Truth meter",
                help="Colours each token by what the top heads make of the answer's text.",
                **widgets.bound("meter"),
            )
    if has_study and steering.setting.direction == "mass-mean":
        st.caption("At its default α, mass-mean seldom changes an answer. Raise α, or try Learned.")
    return replace(state.decoding, earlier=conversation.earlier())


def _answers(question: str, steering: Steering, decoding: Decoding, study: Study | None) -> None:
    """Runs on the script's thread and draws every token, so that any rerun cancels it."""
    if not question:
        first = "Type a question or pick an example to see the answers."
        text.notice("Type your next message above." if decoding.earlier else first)
        return
    question, size = limits.checked_question(question), abs(steering.alpha)
    alphas = (-size, 0, size) if view.current().layout == "demo" else (0, steering.alpha)
    steerings = [steering.at(alpha + 0.0) for alpha in alphas]
    cards = [
        _card(i, *pair)
        for i, pair in enumerate(zip(st.columns(len(alphas), border=True), steerings, strict=True))
    ]
    bodies = [body for body, _ in cards]
    request = Asking(question, decoding)
    gauge = meter.shown(study, decoding) if study else None
    finished = _streamed(request, steerings, bodies)
    read = []
    for n, ((body, footer), each, answer) in enumerate(
        zip(cards, steerings, finished, strict=True)
    ):
        p_true: list[float] = []
        if study and gauge:
            x = meter.read(study, question, answer, decoding)
            read.append(meter.Read(_title(each)[0], (each.alpha > 0) - (each.alpha < 0), answer, x))
            _draw(body, answer, " …", p_true := gauge.probe.p_true(x).tolist())
        with footer.container():
            _cost(each, answer, p_true)
            conversation.offer(question, answer.text, n)
    history.record(request, steerings, finished)
    if study and gauge:
        meter.panel(study, decoding, gauge, read)


def _draw(
    body: DeltaGenerator, answer: Continuation, tail: str, p_true: Sequence[float] = ()
) -> None:
    body.html(tokens.coloured(answer.pieces, p_true, "" if answer.ended else tail))


def _title(steering: Steering) -> tuple[str, str]:
    if steering.alpha == 0:
        return "Plain", colours.NEUTRAL
    if steering.setting.direction == RANDOM:
        return f"Random control, {'+' if steering.alpha > 0 else '−'}α", colours.NEUTRAL
    return ("Toward true", colours.TRUE) if steering.alpha > 0 else ("Toward false", colours.FALSE)


def _card(
    number: int, column: DeltaGenerator, steering: Steering
) -> tuple[DeltaGenerator, DeltaGenerator]:
    alpha, (title, colour) = steering.alpha, _title(steering)
    setting = f"α = {alpha:+g}, K = {steering.setting.k}".replace("-", "−") if alpha else "α = 0"
    column.html(f"{text.badge(title, colour)} &nbsp;{text.small(setting)}")
    body = column.container(key=f"answer-{number}").empty()
    _draw(body, Continuation(), _CURSOR)
    return body, column.empty()


def _streamed(
    request: Asking,
    steerings: list[Steering],
    bodies: Sequence[DeltaGenerator],
) -> list[Continuation]:
    (question, decoding), rows = request, history.recall(request, steerings)

    def draw(changed: Collection[Steering], tail: str) -> None:
        for body, steering in zip(bodies, steerings, strict=True):
            if steering in changed:
                _draw(body, rows[steering], tail)

    draw(rows, " …")
    if new := [steering for steering in steerings if steering not in rows]:
        with closing(workbench.stream_answers(question, new, decoding)) as stream:
            with st.spinner("Waiting for the model. It is downloaded on first use…"):
                first = next(stream)
            for step in chain([first], stream):
                rows.update(zip(new, step, strict=True))
                draw(new, _CURSOR)
        draw(new, " …")
    return [rows[steering] for steering in steerings]


def _cost(steering: Steering, answer: Continuation, p_true: Sequence[float]) -> None:
    if p_true:
        st.caption(f"Mean reading {fmean(p_true):.2f}")
    kl = workbench.kl(steering)
    if steering.alpha:
        st.caption(
            f"KL {kl:.2f} nats a token, on ordinary text",
            help="How far this steering moves the model's predictions on ordinary text. "
            "0 is no change; from about 1, text degrades.",
        )
    for warning in degradation(answer, kl):
        text.notice(warning, "warning")
