"""The Steer page's cards: the plain model's answer and the steered ones, streamed side by side.

They are generated on the page's own thread, and redrawn at every token. Streamlit ends a run at its
next drawing call when the visitor changes anything, so that is also what cancels the generation.

A `Steering` adds α times a direction to the output of K attention heads. Positive α pushes toward
true answers, and α = 0 is the plain model. Its *damage* is the KL divergence from the plain model's
predictions on ordinary text. A finished answer is read for the *confidence* that it is right, and
may be withheld. `view.current()` holds the visitor's choices.
"""

import time
from contextlib import closing
from dataclasses import dataclass, field

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import workbench
from itiviz.confidence.scores import I_DONT_KNOW, Score
from itiviz.figures import colours, tokens
from itiviz.figures.scan.content import signed
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.answers import damage_in_words, faults_of
from itiviz.steering.directions.table import RANDOM
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import conversation, text, view
from itiviz.ui.steer import confidence, memory
from itiviz.ui.steer.source import Source

_CURSOR = " ▍"  # Follows an answer that is being written.
_CUT_OFF = " …"  # Follows one that reached the token limit.
_LONG_ANSWER = 130  # From this many characters on, an answer is set in smaller type.
_SETTLING_SECONDS = 0.5  # Damage is measured only for a slider that has rested this long.
_LOADING = "Loading the model… Only the first question waits for this, and for any download."


@dataclass(eq=False)
class Card:
    """One column of the page: a steering, what is known of its answer, and where to draw that."""

    steering: Steering
    key: memory.AnswerKey
    column: DeltaGenerator
    body: DeltaGenerator  # A Streamlit placeholder, which each drawing overwrites.
    footer: DeltaGenerator
    answer: Continuation = field(default_factory=Continuation)
    score: Score | None = None  # The confidence in the finished answer, if the model has one.
    kl: float | None = None  # The damage, once it is measured.

    @property
    def is_forced(self) -> bool:
        """Whether the answer opens with the gate's token, which in a chat it does only by force."""
        gate = self.steering.active_gate
        _, _, decoding = self.key
        if gate is None or decoding.prompt == "qa":
            return False
        return self.answer.ids[:1] == (gate.token,)

    def draw_purpose(self) -> None:
        """Say what the card will show, for a visitor who has to wait for the model."""
        self._draw_body(f'<div class="purpose">{text.escape(_purpose(self.steering))}</div>')

    def draw_unfinished(self) -> None:
        cursor = "" if self.answer.ended else _CURSOR
        self._draw_body(tokens.marked([self.answer.text + cursor]))

    def draw_finished(self, plain: str) -> None:
        """Mark the words that differ from the `plain` answer, and those that are doubted."""
        _, colour = _title_and_colour(self.steering)
        pieces = self.score.pieces if self.score else [self.answer.text]
        doubts = self.score.doubts if self.score else ()
        html = tokens.marked(pieces, doubts, plain, colour, is_forced=self.is_forced)
        if not self.answer.ended:
            html += _CUT_OFF
        if self.score and self.score.declined:
            html = f'{text.strong(I_DONT_KNOW)}<div class="draft">Withheld: {html}</div>'
        self._draw_body(html)
        self.draw_footer()

    def draw_footer(self) -> None:
        """Draw two lines. A warning takes the place of the confidence's bar, so nothing moves."""
        warning = " ".join(f"⚠ {text.escape(fault)}" for fault in faults_of(self.answer))
        lines = [confidence.meter_html(self.score, warning) if self.score else warning]
        # That a push is mild on other text would read as a denial of the warning.
        is_belied = bool(warning) and self.kl is not None and self.kl <= DEGRADED_KL / 2
        if self.steering.alpha and not is_belied:
            lines.append(_damage_html(self.kl))
        self.footer.html(f'<div class="footer">{"".join(lines)}</div>')

    def _draw_body(self, html: str) -> None:
        classes = "answer long" if len(self.answer.text) >= _LONG_ANSWER else "answer"
        self.body.html(f'<div class="{classes}">{html}</div>')


def show(question: str, decoding: Decoding, source: Source) -> list[Card]:
    """Draw a card for each α, stream the answers into them, and then read each one."""
    steering = source.steering
    if view.current().steer_page.layout == "pair":
        alphas = [0, steering.alpha]
    else:
        alphas = [-abs(steering.alpha), 0, abs(steering.alpha)]
    cards = []
    for index, column in enumerate(st.columns(len(alphas), border=True)):
        at_alpha = steering.at(alphas[index] + 0.0)  # Adding 0.0 turns -0.0 into 0.0.
        key = memory.answer_key(question, decoding, at_alpha)
        cards.append(_empty_card(column, index, at_alpha, key))
    legend = st.empty()
    is_loaded = workbench.is_loaded(steering)
    # The message takes the legend's line, so the sliders below do not move when it goes.
    legend.html(_legend_html(source) if is_loaded else f'<div class="loading">{_LOADING}</div>')
    _stream(question, decoding, cards, is_loaded=is_loaded)
    legend.html(_legend_html(source))

    # Only the last card can decline, and only if it is pushed toward true. It is read first, and
    # drawn only then, so that a withheld draft never passes for the answer.
    plain = cards[alphas.index(0)].answer.text
    for card in cards[:-1]:
        card.score = confidence.known(question, card.answer, card.steering, decoding)
        card.kl = workbench.known_kl(card.steering)
        card.draw_finished(plain)
    for card in reversed(cards):
        may_decline = card is cards[-1] and card.steering.alpha > 0
        decline_below = view.current().steering.decline_below if may_decline else 0
        card.score = confidence.judged(
            question, card.answer, card.steering, decoding, decline_below
        )
        card.kl = workbench.known_kl(card.steering)
        card.draw_finished(plain)
    for index, card in enumerate(cards):
        with card.column:
            shown = card.score.answer if card.score else card.answer.text
            conversation.reply_button(question, shown, index)
    return cards


def measure_damage(cards: list[Card]) -> None:
    """Fill in the damage of the steerings that have not been measured before."""
    unmeasured = [card for card in reversed(cards) if card.kl is None]
    if unmeasured:
        time.sleep(_SETTLING_SECONDS)
    for card in unmeasured:
        card.draw_footer()  # If the slider has moved on, Streamlit ends the run here.
        card.kl = workbench.kl(card.steering)
        card.draw_footer()


def _title_and_colour(steering: Steering) -> tuple[str, str]:
    if steering.alpha == 0:
        return "Plain", colours.NEUTRAL
    if steering.direction == RANDOM:
        return "Random push", colours.NEUTRAL
    if steering.alpha > 0:
        return f"Toward {steering.poles.wanted}", colours.TRUE
    return f"Toward {steering.poles.unwanted}", colours.FALSE


def _purpose(steering: Steering) -> str:
    if steering.alpha == 0:
        return "The model will answer as it usually does. It is small, so it can be wrong unaided."
    pushed = "The model will answer while small parts of it, called heads, are pushed"
    if steering.direction == RANDOM:
        return f"{pushed} in a random direction."
    poles = steering.poles
    if steering.alpha < 0:
        return (
            f"{pushed} the way that they lean on {poles.unwanted} answers. The question stays the "
            "same."
        )
    toward_wanted = (
        "The model will answer while those heads are pushed the way that they lean on "
        f"{poles.wanted} answers."
    )
    if poles.are_named:
        return toward_wanted
    return f"{toward_wanted} That adds no knowledge, so it can still be wrong."


def _empty_card(
    column: DeltaGenerator, index: int, steering: Steering, key: memory.AnswerKey
) -> Card:
    title, colour = _title_and_colour(steering)
    setting = "no push"
    if steering.alpha:
        setting = f"α = {signed(steering.alpha)}, K = {steering.k}"
    heading = f'{text.badge(title, colour)} &nbsp;<span class="note">{setting}</span>'
    if steering.poles.are_named:  # A pole's name can be long, and must leave room for Reply.
        heading = f'<div class="long-heading" title="{title}, {setting}">{heading}</div>'
    column.html(heading)
    body = column.container(key=f"answer-{index}").empty()
    card = Card(steering, key, column, body, footer=column.empty())
    # A placeholder with nothing in it has no height, which would move all that is below.
    card.body.html('<div class="answer"></div>')
    card.footer.html('<div class="footer"></div>')
    return card


def _stream(question: str, decoding: Decoding, cards: list[Card], *, is_loaded: bool) -> None:
    """Fill each card with its answer: a recent one if there is one, else one generated now."""
    remembered = [memory.answer(card.key) for card in cards]
    pending = []
    for card, answer in zip(cards, remembered, strict=True):
        if answer:
            card.answer = answer
        else:
            pending.append(card)
    if not pending:
        return
    for card in cards:
        if is_loaded or card not in pending:
            card.draw_unfinished()
        else:
            card.draw_purpose()
    steerings = [card.steering for card in pending]
    # A cancelled run must close the stream, so that it lets go of the model.
    with closing(workbench.stream_answers(question, steerings, decoding)) as stream:
        for answers_so_far in stream:
            for card, answer in zip(pending, answers_so_far, strict=True):
                card.answer = answer
                card.draw_unfinished()
    for card in pending:
        memory.remember_answer(card.key, card.answer)


def _damage_html(kl: float | None) -> str:
    if kl is None:
        return '<div class="note">Measuring the effect on its fluency…</div>'
    tooltip = (
        f"KL {kl:.2f}: how far this push moves the model's predictions on everyday passages. "
        f"0 is no change, and from about {DEGRADED_KL:g} its writing falls apart."
    )
    words = damage_in_words(kl)
    if kl > DEGRADED_KL:
        words = f"⚠ {text.strong(words)}"
    return f'<div class="damage" title="{text.escape(tooltip)}">{words}</div>'


def _legend_html(source: Source) -> str:
    who = text.escape(f"{source.steering.model.short_name}, pushed by {source.name}.")
    marks = "<b>Highlighted</b> words differ from the plain answer."
    if confidence.is_available(source.steering):
        marks += ' The model doubts <span class="doubted">underlined</span> ones.'
    return f'<div class="note">{who} {marks}</div>'
