"""The Steer page's folded account of what was done to the answers.

Two things shape the answer toward true. The *push* is a `Steering`, which adds vectors to some
attention heads while the model writes a *draft*. The *reading* comes from the unsteered model. Its
*gate* reads the question, and decides whether the draft opens by objecting to a false premise. Its
*probe* reads the draft, and gives the confidence, below which the draft is withheld.
"""

from collections.abc import Sequence

import streamlit as st

from itiviz.confidence.scores import Score
from itiviz.data.catalog import QUIZ
from itiviz.figures.scan.content import signed
from itiviz.models.causal.texts import Decoding
from itiviz.steering import declining
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.shifts import Steering
from itiviz.ui.home import building
from itiviz.ui.shared import open_study, progress, text
from itiviz.ui.steer.answers import Card
from itiviz.ui.steer.confidence import percent

_QUIZ_QUESTIONS = 1_000  # The size of the sample that the button fits a confidence on.


def show(question: str, decoding: Decoding, card: Card) -> None:
    """Say what the push did and what the reading did, to the answer on this card."""
    steering = card.steering
    poles = steering.poles
    if steering.alpha:
        side = poles.wanted if steering.alpha > 0 else poles.unwanted
        caveat = "It adds no knowledge, so an answer toward true can still be wrong."
        if poles.are_named:
            caveat = f"Nothing checks that the answer really is {side}."
        _paragraph(
            "The push.",
            f"It shifted {steering.k} attention heads toward {side} while the answer was written. "
            + caveat,
        )
    p_flawed = declining.p_false_premise(question, steering, decoding) if card.is_forced else None
    if p_flawed is not None:
        _paragraph(
            "The forced opening.",
            f"The heads found the question {percent(p_flawed)} likely to assume something false, "
            "so the answer toward true was made to open with “Actually”. The model wrote the rest.",
        )
    if card.score:
        _paragraph("The confidence.", _about_confidence(card.score))
    elif not poles.are_named:
        _offer_to_fit(steering)


def damage_html(cards: Sequence[Card]) -> str:
    """Return the paragraph that gives the figure behind each card's words about damage."""
    figures = []
    for card in cards:
        if card.steering.alpha:
            figures.append(f"{card.kl:.2f} at α = {signed(card.steering.alpha)}")
    about = (
        "A push also changes how the model predicts everyday passages. The figure for that is the "
        f"KL divergence, in which 0 is no change, and from about {DEGRADED_KL:g} its writing falls "
        f"apart. Here it is {' and '.join(figures) or 0}."
    )
    return f"{text.strong('The fluency.')} {text.escape(about)}"


def _paragraph(heading: str, sentences: str) -> None:
    st.html(f"{text.strong(heading)} {text.escape(sentences)}")


def _about_confidence(score: Score) -> str:
    if score.threshold == 0:
        outcome = "Nothing is withheld."
    elif score.declined:
        outcome = f"That is below {score.threshold:.0%}, so it was withheld."
    else:
        outcome = f"That is not below {score.threshold:.0%}, so it stands."
    return (
        "The model read that answer without the push, and found it "
        f"{percent(score.confidence)} likely to be right. {outcome} The confidence rests mostly on "
        "how an answer begins, and it is high for a mistake that the model believes."
    )


def _offer_to_fit(steering: Steering) -> None:
    _paragraph(
        "The confidence.",
        f"{steering.model.short_name} has no confidence yet, so it cannot say “I don't know”.",
    )
    pressed = progress.job_button(
        "Give it a confidence",
        disabled=open_study.is_building(),
        help=f"Builds a study in which the model answers {_QUIZ_QUESTIONS:,} questions of the "
        "built-in quiz. That takes minutes. On Home you can use your own questions instead.",
    )
    if pressed:
        building.start_build(building.BuildForm(steering.model.name, QUIZ, _QUIZ_QUESTIONS))
