"""Renders a breakdown, the result of checking one question, as HTML cards.

The check lists what the question takes for granted, and gives each of these assumptions a *verdict*
from evidence: true, false or unverified. The question's *status* sums those up. An answer is split
into *claims*, which get verdicts in the same way.

From the top, the cards show the progress through the stages, each assumption, our answer beside the
one that the model gives unaided, any other bot's answer (`reply`), and a second opinion. That
opinion comes from probes, which are linear classifiers on the model's attention heads: the *premise
heads* judge the whole question (`reading`), and the *truth heads* judge each assumption.

It is all one element, so that it grows in place while the check runs. Outside text is escaped.
"""

from html import escape
from typing import NamedTuple

from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import (
    STAGES,
    Breakdown,
    CheckedReply,
    PremiseScore,
    ReplyStatus,
)
from itiviz.figures import colours
from itiviz.ui.assumptions import quotes, verdicts
from itiviz.ui.shared import text


class StatusBadge(NamedTuple):
    """How a status is shown: its label for a question, its label for an answer, and its colour."""

    question_label: str
    answer_label: str
    colour: str


STATUS_BADGES: dict[ReplyStatus, StatusBadge] = {
    "false_assumption": StatusBadge("✗ False assumption", "✗ Has a false claim", colours.FALSE),
    "sound": StatusBadge("✓ Sound", "✓ Supported", colours.TRUE),
    "unchecked": StatusBadge("? Unchecked", "? Unchecked", colours.WARNING),
    "no_claims": StatusBadge("No claims", "No claims", colours.NEUTRAL),
}
_STAGE_LABELS = ("Assumptions", "Evidence", "Verdicts", "Answers")


def breakdown_html(breakdown: Breakdown, writer_name: str = "") -> str:
    """Render as much as the breakdown has so far. `writer_name` is the model that answers."""
    parts = [_stages_html(breakdown)]
    parts += [text.notice_html(notice, "warning") for notice in breakdown.notices]
    parts += assumption_cards(breakdown)
    if breakdown.answer:
        answers = [_answer_card(breakdown)]
        if breakdown.unaided or breakdown.stage != "done":
            answers.append(_unaided_answer_card(breakdown, writer_name))
        parts.append(grid(answers, "grid-template-columns:repeat(auto-fit,minmax(18rem,1fr))"))
    if breakdown.reply:
        heading = text.strong("The other bot's answer")
        parts.append(_card("reply", _checked_answer_html(heading, breakdown.reply, breakdown)))
    if breakdown.answer:
        parts.append(_second_opinion_html(breakdown))
    return grid(parts)


def grid(parts: list[str], extra_style: str = "") -> str:
    """Lay out pieces of HTML one below another, unless `extra_style` gives the grid columns."""
    style = f"display:grid;gap:.75rem;overflow-wrap:anywhere;{extra_style}"
    return f'<div style="{style}">{"".join(parts)}</div>'


def assumption_cards(breakdown: Breakdown) -> list[str]:
    """Render a card for each assumption, and one for what a yes-or-no question asks."""
    cards = []
    for index, assumption in enumerate(breakdown.assumed):
        # The basis is what a verdict rests on. Here that is the probes alone.
        if assumption.basis == "heads" and breakdown.reading:
            cards.append(_premise_score_card(breakdown.reading))
        else:
            is_checked = index < breakdown.checked  # That many have their verdict so far.
            body = verdicts.assumption_html(assumption, breakdown, is_checked=is_checked)
            cards.append(_card("assumption", body))
    if breakdown.asked:
        cards.append(text.small("What it asks, which is not assumed:"))
        body = verdicts.assumption_html(breakdown.asked, breakdown, is_checked=True)
        cards.append(_card("assumption", body))
    return cards


def _card(css_class: str, body: str) -> str:
    # Two hex digits after a colour are its opacity.
    style = f"padding:.8rem 1rem;border:1px solid {colours.NEUTRAL}55;border-radius:.5rem"
    return f'<div class="{css_class}" style="{style}">{body}</div>'


def _paragraph(words: str) -> str:
    return f'<p style="margin:.6rem 0 0;white-space:pre-wrap">{escape(words)}</p>'


def _stages_html(breakdown: Breakdown) -> str:
    if breakdown.stage == "done":
        return ""
    current_index = STAGES.index(breakdown.stage)
    steps = []
    for index, label in enumerate(_STAGE_LABELS):
        if index < current_index:
            steps.append(text.small(f"✓ {label}"))
        elif index == current_index:
            steps.append(text.badge(f"{label}…", colours.ARROW))
        else:
            steps.append(text.small(label))
    line = " &nbsp;→&nbsp; ".join(steps)
    if not breakdown.checked:
        line += f" &nbsp; {text.small('A model is loaded on its first use, which takes a while.')}"
    return f'<div role="status" style="line-height:2">{line}</div>'


def _answer_card(breakdown: Breakdown) -> str:
    badge = STATUS_BADGES[breakdown.status]
    decision = text.small(explanations.describe_decision(breakdown))
    body = f"{text.strong('With the check')} &nbsp;{text.badge(badge.question_label, badge.colour)}"
    body += f'<div style="margin-top:.4rem">{decision}</div>'
    body += _paragraph(breakdown.answer)
    if breakdown.generated:  # The answer is in a language model's words, and not quoted.
        caveat = "It may be wrong."
        if breakdown.cited:
            caveat = "Each sentence was checked against its source."
        body += text.small(f"The language model wrote this answer. {caveat}")
    if breakdown.cited:
        body += quotes.folded_html("Sources", breakdown.cited)
    elif not breakdown.has_false_assumption and breakdown.retrieved:
        body += quotes.folded_html("The nearest passages", breakdown.retrieved[:3])
    return _card("answer", body)


def _unaided_answer_card(breakdown: Breakdown, writer_name: str) -> str:
    """Render what the model answers when it is given the question and nothing else."""
    heading = f"{text.strong('The model alone')} &nbsp;{text.small(writer_name)}"
    if breakdown.unaided_check:
        body = _checked_answer_html(heading, breakdown.unaided_check, breakdown)
    elif breakdown.stage != "done":
        body = heading + _paragraph(breakdown.unaided or "…")
    else:
        body = f"{heading} &nbsp;{_answer_badge('unchecked')}{_paragraph(breakdown.unaided)}"
    return _card("unaided", body)


def _answer_badge(status: ReplyStatus) -> str:
    badge = STATUS_BADGES[status]
    return text.badge(badge.answer_label, badge.colour)


def _checked_answer_html(heading: str, reply: CheckedReply, breakdown: Breakdown) -> str:
    """Render an answer, and below it each of its claims with a verdict."""
    is_done = breakdown.stage == "done" or reply.checked == len(reply.claims)
    if is_done:
        heading += f" &nbsp;{_answer_badge(reply.status)}"
    html = heading + _paragraph(reply.text)
    for index, claim in enumerate(reply.claims):
        html += verdicts.claim_html(claim, is_checked=is_done or index < reply.checked)
    if not reply.claims:
        html += text.small(explanations.describe_reply(reply))
    return html


def _second_opinion_html(breakdown: Breakdown) -> str:
    """Render what the probes make of the question and of each assumption.

    It is folded if the evidence decided the question, and otherwise open. A method that does not
    split the question into assumptions (is not `atomic`) has no second opinion.
    """
    if not breakdown.reading or not breakdown.atomic:
        return ""
    parts = [_premise_score_card(breakdown.reading)]
    for statement in (*breakdown.assumptions, breakdown.asked):
        if statement and statement.heads_p_false is not None:
            opinion = text.small(explanations.describe_truth_heads(statement))
            parts.append(f"<div>{escape(statement.text)} {opinion}</div>")
    open_attribute = " open" if breakdown.decided_by in ("none", "heads") else ""
    summary = text.small("A second opinion, from the model's attention heads")
    return (
        f'<details class="opinion"{open_attribute}><summary>{summary}</summary>'
        f"{grid(parts, 'margin-top:.5rem')}</details>"
    )


def _premise_score_card(score: PremiseScore) -> str:
    """Render the probes' P(false premise) as a bar, with a tick at the threshold, `caution`."""
    if score.flags:  # The probability is above the threshold.
        label, colour = "reads as flawed", colours.FALSE
    elif score.p_false < 0.5:
        label, colour = "reads as sound", colours.TRUE
    else:
        label, colour = "not flagged", colours.NEUTRAL
    heading = (
        text.badge(label, colour),
        text.strong("The premise heads"),
        text.small(explanations.describe_premise_score(score)),
    )
    tick = f"position:absolute;left:{score.caution:.0%};inset-block:-.2rem;border-left:2px solid"
    bar = (
        f'<div style="position:relative;height:.5rem;margin:.7rem 0 .3rem;border-radius:.25rem;'
        f'background:linear-gradient(90deg,{colour} {score.p_false:.0%},{colours.NEUTRAL}33 0)">'
        f'<div style="{tick}"></div></div>'
    )
    source = text.small(f"{score.source}. They read no evidence, and often flag sound questions.")
    return _card("reading", " &nbsp;".join(heading) + bar + source)
