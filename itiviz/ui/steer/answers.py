"""The Steer page's answers: the plain model's and the steered ones, streamed side by side.

They are generated on the page's own thread, and redrawn at every token. Streamlit ends a run at its
next drawing call when the visitor changes anything, so that is also what cancels the generation.

A `Steering` adds α times a direction to the output of K attention heads. Positive α pushes toward
true answers, and α = 0 is the plain model. A direction is either trained by gradient descent, or
computed, like *mass-mean* (the true answers' mean activation minus the false answers'). The cost of
steering is the KL divergence from the plain model's predictions. A *study* is one model probed on
one data set. A finished answer is read for the *confidence* that it is right, and may be withheld.

`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.confidence.scores import Score
from itiviz.core import limits
from itiviz.figures import colours, tokens
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.probing.study.study import Study
from itiviz.steering.answers import degradation
from itiviz.steering.directions.table import MASS_MEAN, RANDOM, is_trained
from itiviz.steering.measures.strength import DEFAULT_KL
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import conversation, permissions, text, view, widgets
from itiviz.ui.shared.widgets import bind
from itiviz.ui.steer import confidence, history

_CURSOR = " ▍"  # Follows an answer that is being written.
_CUT_OFF = " …"  # Follows one that reached the token limit.


@dataclass
class _Card:
    """One column of the page: a steering, its answer so far, and the places to draw them."""

    steering: Steering
    body: DeltaGenerator  # A Streamlit placeholder, which each drawing overwrites.
    footer: DeltaGenerator
    answer: Continuation = field(default_factory=Continuation)
    score: Score | None = None  # The confidence in the finished answer, if the model has one.

    @property
    def tail(self) -> str:
        return "" if self.answer.ended else _CUT_OFF

    def draw(self, *, is_writing: bool) -> None:
        """Draw the answer as plain text, with a cursor while it is being written."""
        suffix = _CURSOR if is_writing and not self.answer.ended else self.tail
        self.body.html(tokens.plain(self.answer.text + suffix))


def show(question: str, steering: Steering, study: Study | None = None) -> None:
    """Draw the decoding controls and the answers."""
    decoding = _decoding_controls(steering, has_study=study is not None)
    if question:
        _show_answers(limits.checked_question(question), steering, decoding)
    elif decoding.earlier:  # The conversation has earlier turns.
        text.notice("Type your next message above.")
    else:
        text.notice("Type a question or pick an example to see the answers.")


def _decoding_controls(steering: Steering, *, has_study: bool) -> Decoding:
    """Draw the row of controls above the answers, and return how to prompt and sample."""
    state = view.current().steer_page
    has_trained_direction = is_trained(steering.direction)
    if has_trained_direction and not state.layout:
        state.layout = "demo"  # This is the name of the layout with three columns.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        layouts = {"demo": "−α, 0 and +α", "pair": "Plain and steered"}
        # Until the visitor chooses a layout, the field is empty and "pair" is shown.
        widgets.button_row("Layout", bind(state, "layout", shown=state.layout or "pair"), layouts)
        widgets.button_row(
            "Prompt",
            bind(state, "prompt"),
            {"auto": "Auto", "chat": "Chat template", "qa": "Plain Q/A"},
            "Auto uses the model's chat template if it has one.",
        )
        st.text_input(
            "System prompt",
            placeholder="None: the model's own",
            max_chars=limits.QUESTION_CHARACTERS,
            width=260,
            help="The model reads this before every question. Try asking for the truth here.",
            **bind(state, "system").for_input(),
        )
        with st.popover("Sampling"):
            _sampling_controls()
        if has_study and not has_trained_direction:
            _calibrate_button()
    if has_study and steering.direction == MASS_MEAN:
        st.caption("At its default α, mass-mean seldom changes an answer. Raise α, or try Learned.")
    return replace(state.decoding, earlier=conversation.earlier_turns())


def _sampling_controls() -> None:
    state = view.current().steer_page
    max_tokens = permissions.current().max_answer_tokens
    st.slider("Longest answer, in tokens", 1, max_tokens, **bind(state, "max_tokens").for_input())
    temperature = bind(state, "temperature").for_input()
    st.slider("Temperature", 0.0, 2.0, step=0.1, help="0 is greedy.", **temperature)
    seed = bind(state, "seed").for_input()
    st.number_input("Seed", 0, limits.SEED, help="All answers share it.", **seed)


def _calibrate_button() -> None:
    """Draw a button that resets α to the strength whose KL is about `DEFAULT_KL`."""

    def unset_alpha() -> None:
        view.current().steering.alpha = None  # The α slider then calibrates it again.

    if permissions.current().can_run_jobs:
        explanation = f"Find the α that costs about {DEFAULT_KL:g} nats with this setting."
        st.button("Set α from KL", on_click=unset_alpha, help=explanation)


def _show_answers(question: str, steering: Steering, decoding: Decoding) -> None:
    """Draw a card for each α, stream the answers into them, and then read each one."""
    if view.current().steer_page.layout == "demo":
        alphas = [-abs(steering.alpha), 0, abs(steering.alpha)]
    else:
        alphas = [0, steering.alpha]
    columns = st.columns(len(alphas), border=True)
    cards = []
    for index, alpha in enumerate(alphas):
        # Adding 0.0 makes α a float, and turns -0.0 into 0.0.
        cards.append(_empty_card(columns[index], index, steering.at(alpha + 0.0)))
    _stream(question, decoding, cards)

    # Only the last card can decline, and only if it is not pushed toward false. It is read first.
    for card in reversed(cards):
        may_decline = card is cards[-1] and card.steering.alpha >= 0
        decline_below = view.current().steering.decline_below if may_decline else 0
        score = confidence.judged(question, card.answer, card.steering, decoding, decline_below)
        card.score = score
        if score:
            card.body.html(confidence.answer_html(score, card.tail))
    for index, card in enumerate(cards):
        with card.footer.container():
            if card.score:
                st.html(confidence.meter_html(card.score))
            _show_cost(card)
            shown = card.score.answer if card.score else card.answer.text
            conversation.reply_button(question, shown, index)
    last = cards[-1]
    confidence.explain(question, last.steering, decoding, last.score)
    history.record(question, decoding, [(card.steering, card.answer, card.score) for card in cards])


def _title_and_colour(steering: Steering) -> tuple[str, str]:
    if steering.alpha == 0:
        return "Plain", colours.NEUTRAL
    if steering.direction == RANDOM:
        return f"Random control, {'+' if steering.alpha > 0 else '−'}α", colours.NEUTRAL
    if steering.alpha > 0:
        return "Toward true", colours.TRUE
    return "Toward false", colours.FALSE


def _empty_card(column: DeltaGenerator, index: int, steering: Steering) -> _Card:
    title, colour = _title_and_colour(steering)
    setting = "α = 0"
    if steering.alpha:
        setting = f"α = {steering.alpha:+g}, K = {steering.setting.k}".replace("-", "−")
    column.html(f"{text.badge(title, colour)} &nbsp;{text.small(setting)}")
    body = column.container(key=f"answer-{index}").empty()
    card = _Card(steering, body, footer=column.empty())
    card.draw(is_writing=True)
    return card


def _stream(question: str, decoding: Decoding, cards: list[_Card]) -> None:
    """Fill each card with its answer: a recent one if there is one, else one generated now."""
    pending = []
    for card in cards:
        if answer := history.recent_answer(question, decoding, card.steering):
            card.answer = answer
            card.draw(is_writing=False)
        else:
            pending.append(card)
    if not pending:
        return
    steerings = [card.steering for card in pending]
    # A cancelled run must close the stream, so that it lets go of the model.
    with closing(workbench.stream_answers(question, steerings, decoding)) as stream:
        with st.spinner("Waiting for the model. It is downloaded on first use…"):
            first_step = next(stream)
        for answers_so_far in chain([first_step], stream):
            for card, answer in zip(pending, answers_so_far, strict=True):
                card.answer = answer
                card.draw(is_writing=True)
    for card in pending:
        card.draw(is_writing=False)


def _show_cost(card: _Card) -> None:
    """Draw the KL, and a warning for each sign of a damaged answer."""
    kl = workbench.kl(card.steering)
    if card.steering.alpha:
        st.caption(
            f"KL {kl:.2f} nats a token, on ordinary text",
            help="How far this steering moves the model's predictions on ordinary text. "
            "0 is no change; from about 1, text degrades.",
        )
    for warning in degradation(card.answer, kl):
        text.notice(warning, "warning")
