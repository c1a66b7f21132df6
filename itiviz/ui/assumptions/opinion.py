"""Renders the second opinion on a question, which comes from inside a language model.

Probes, which are linear classifiers on the model's attention heads, score the whole question (a
`PremiseScore`) and each of its assumptions. The pages call them "the detector". A `Breakdown` is
the result of checking the question.
"""

from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import Assumption, Breakdown, PremiseScore
from itiviz.figures import colours
from itiviz.ui.shared import text

ABOUT_THE_DETECTOR = (
    "A small detector reads the model's inner activity (its attention heads) for signs that a "
    "question assumes something false. It uses no evidence, and often raises false alarms."
)
_LEANINGS = {"true": "Seems true", "false": "Seems false", "unverified": "Unclear"}


def second_opinion_html(breakdown: Breakdown) -> str:
    """Render what the probes make of the question and of each assumption.

    It is folded if the evidence decided the question, and otherwise open. A method that does not
    split the question into assumptions (is not `atomic`) has no second opinion.
    """
    if not breakdown.reading or not breakdown.atomic:
        return ""
    body = score_html(breakdown.reading)
    for statement in (*breakdown.assumptions, breakdown.asked):
        if statement and statement.heads_p_false is not None:
            body += f"<div>{text.escape(statement.text)} {text.small(_describe(statement))}</div>"
    open_attribute = " open" if breakdown.decided_by in ("none", "heads") else ""
    summary = "<summary>A second opinion, from inside the model</summary>"
    return f'<details class="opinion"{open_attribute}>{summary}{body}</details>'


def score_html(score: PremiseScore) -> str:
    """Render the probability of a false assumption as a bar, with a tick at the threshold."""
    if score.flags:  # The probability is above the threshold.
        label, colour = "Seems to assume something false.", colours.FALSE
    elif score.p_false < 0.5:
        label, colour = "Seems to assume nothing false.", colours.TRUE
    else:
        label, colour = "Not flagged.", colours.NEUTRAL
    heading = f"{text.strong(label)} {text.small(explanations.describe_premise_score(score))}"
    style = f"--tone:{colour};--filled:{score.p_false:.0%};--threshold:{score.caution:.0%}"
    about = text.small(f"{ABOUT_THE_DETECTOR} Its model and training set: {score.source}.")
    return f'<div class="reading">{heading}<div class="gauge" style="{style}"></div>{about}</div>'


def _describe(statement: Assumption) -> str:
    leaning = _LEANINGS[statement.heads_verdict or "unverified"]
    if statement.is_disputed:
        leaning += ", against the verdict"
    return f"{leaning}: {statement.heads_p_false:.0%} likely to be false."
