"""The confidence in a finished answer on the Steer page.

The unsteered model reads the answer, which is then called a *draft*. A *probe* on its attention
heads gives the probability that the draft is right. Below a threshold, the draft is withheld.
"""

from dataclasses import replace

from itiviz.backend import workbench
from itiviz.confidence.scores import Score
from itiviz.figures import colours
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering import declining
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import text
from itiviz.ui.steer import memory


def is_available(steering: Steering) -> bool:
    return declining.probe_for(steering) is not None


def known(
    question: str, draft: Continuation, steering: Steering, decoding: Decoding
) -> Score | None:
    """Return the draft's score if it was read recently. That score withholds nothing."""
    probe = declining.probe_for(steering)
    score = memory.score(probe, question, draft.text, decoding) if probe else None
    return replace(score, threshold=0.0) if score else None


def judged(
    question: str,
    draft: Continuation,
    steering: Steering,
    decoding: Decoding,
    decline_below: float | None,
) -> Score | None:
    """Return the draft's score, or None if the model has no probe. A recent one is reused."""
    probe = declining.probe_for(steering)
    score = known(question, draft, steering, decoding)
    if score is None:
        score = workbench.judge(question, draft, steering, decoding, None)
    if probe is None or score is None:
        return None
    memory.remember_score(probe, decoding, score)
    return replace(score, threshold=declining.threshold(steering, probe, decline_below))


def meter_html(score: Score, in_place_of_bar: str = "") -> str:
    """Return the confidence as a number, followed by a bar or by other HTML."""
    colour = colours.TRUE if score.confidence >= 0.5 else colours.FALSE
    fill = f"background:{colour};width:{score.confidence:.1%}"
    bar = in_place_of_bar or f'<div class="meter"><div style="{fill}"></div></div>'
    number = text.strong(percent(score.confidence))
    return f'<div class="confidence">Confidence {number}{bar}</div>'


def percent(probability: float) -> str:
    """Round to a whole percent, but never to certainty."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"
