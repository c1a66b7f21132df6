"""What the Steer page shows once an answer is finished: the confidence in it, and why it is so.

Two things shape the answer toward true. The *push* is a `Steering`, which adds vectors to some
attention heads while the model writes a *draft*. The *reading* comes from the unsteered model. Its
*gate* reads the question, and decides whether the draft opens by objecting to a false premise. Its
*probe* reads the draft, and gives the confidence, below which the draft is withheld.
"""

from dataclasses import replace

import streamlit as st

from itiviz.backend import workbench
from itiviz.confidence.scores import I_DONT_KNOW, Score
from itiviz.data.catalog import QUIZ
from itiviz.figures import colours, tokens
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering import declining
from itiviz.steering.shifts import Steering
from itiviz.ui.home import building
from itiviz.ui.shared import open_study, progress, text

_DRAFT_STYLE = (
    f"margin-top:.4rem;padding-left:.6rem;border-left:3px solid {colours.NEUTRAL}55;font-size:.9rem"
)
_MAX_REMEMBERED = 60
_QUIZ_QUESTIONS = 1_000  # The size of the sample that the button fits a confidence on.


def judged(
    question: str,
    draft: Continuation,
    steering: Steering,
    decoding: Decoding,
    decline_below: float | None,
) -> Score | None:
    """Return the draft's score, or None if the model has no probe. A recent one is reused."""
    probe = declining.probe_for(steering)
    if probe is None:
        return None
    recent: dict[object, Score | None] = st.session_state.setdefault("scores", {})
    key = (probe.key, question, draft.text, decoding)
    if key not in recent:
        recent[key] = workbench.judge(question, draft, steering, decoding, None)
        for old_key in list(recent)[:-_MAX_REMEMBERED]:
            del recent[old_key]
    score = recent[key]
    return score and replace(score, threshold=declining.threshold(steering, probe, decline_below))


def answer_html(score: Score, tail: str) -> str:
    """Return the draft with its doubted words marked, under "I don't know" if it is withheld."""
    draft = tokens.doubted(score.pieces, score.doubts, tail)
    if not score.declined:
        return draft
    return (
        f'<div style="line-height:1.7">{text.strong(I_DONT_KNOW)}</div>'
        f'<div style="{_DRAFT_STYLE}">{text.small("The draft that was withheld:")}{draft}</div>'
    )


def meter_html(score: Score) -> str:
    """Return the confidence as a number and as a bar."""
    colour = colours.TRUE if score.confidence >= 0.5 else colours.FALSE
    label = "Confidence in the draft" if score.declined else "Confidence"
    return (
        f"{label} {text.strong(_percent(score.confidence))}"
        f'<div style="height:6px;border-radius:3px;background:{colours.NEUTRAL}33">'
        f'<div style="height:6px;border-radius:3px;background:{colour};'
        f'width:{score.confidence:.1%}"></div></div>'
    )


def _percent(probability: float) -> str:
    """Round to a whole percent, but never to certainty."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def explain(question: str, steering: Steering, decoding: Decoding, score: Score | None) -> None:
    """Say what the push did and what the reading did, to the answer of this steering."""
    if score is None:
        _offer_to_fit(steering)
        return
    if steering.alpha > 0:
        push = f"It shifted {steering.k} attention heads toward true while the draft was written."
        parts = {
            "The opening.": _about_gate(question, steering, decoding),
            "The push.": f"{push} It adds no knowledge.",
            "The reading.": _about_draft(score),
        }
        lines = [f"{text.strong(name)} {text.escape(said)}" for name, said in parts.items() if said]
        st.html("<br>".join(lines))
    text.caption(
        "The confidence is the unsteered model's estimate that an answer is right. Marked words "
        "are those that it doubts. It rests mostly on an answer's opening, and it is high for a "
        "mistake that the model believes."
    )


def _about_gate(question: str, steering: Steering, decoding: Decoding) -> str:
    """Say why the draft opens by objecting. If it was not made to, this is empty."""
    gate = steering.active_gate
    p_flawed = declining.p_false_premise(question, steering, decoding)
    if gate is None or p_flawed is None or p_flawed < gate.threshold:
        return ""
    return (
        f"The heads found the question {_percent(p_flawed)} likely to assume something false, so "
        "the draft was made to open with “Actually”."
    )


def _about_draft(score: Score) -> str:
    found = f"The unsteered model read the draft, and found it {_percent(score.confidence)} likely"
    if score.threshold == 0:
        return f"{found} to be right. Declining is off."
    if score.declined:
        return f"{found} to be right. That is below {score.threshold:.0%}, so it was withheld."
    return f"{found} to be right. That is not below {score.threshold:.0%}, so it stands."


def _offer_to_fit(steering: Steering) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.caption(
            f"{steering.model.short_name} has no confidence yet, so it cannot say “I don't know”."
        )
        pressed = progress.job_button(
            "Fit a confidence",
            disabled=open_study.is_building(),
            help=f"Builds a study in which the model answers {_QUIZ_QUESTIONS:,} questions of the "
            "built-in quiz. That takes minutes. On Home you can use your own questions instead.",
        )
    if pressed:
        building.start_build(building.BuildForm(steering.model.name, QUIZ, _QUIZ_QUESTIONS))
