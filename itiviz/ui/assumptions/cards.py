"""A breakdown as HTML: one element, so that it grows in place."""

from html import escape

from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import (
    STAGES,
    Assumption,
    Breakdown,
    CheckedReply,
    PremiseScore,
    ReplyStatus,
)
from itiviz.figures import colours
from itiviz.ui.assumptions import verdicts
from itiviz.ui.shared import text

STATUSES: dict[ReplyStatus, tuple[str, str, str]] = {
    "false_assumption": ("✗ False assumption", "✗ Has a false claim", colours.FALSE),
    "sound": ("✓ Sound", "✓ Supported", colours.TRUE),
    "unchecked": ("? Unchecked", "? Unchecked", colours.WARNING),
    "no_claims": ("No claims", "No claims", colours.NEUTRAL),
}
_STEPS = ("Assumptions", "Evidence", "Verdicts", "Answers")


def breakdown(state: Breakdown, writer: str = "") -> str:
    parts = [_stages(state), *(text.notice_html(notice, "warning") for notice in state.notices)]
    parts += findings(state)
    if state.answer:
        columns = "grid-template-columns:repeat(auto-fit,minmax(18rem,1fr))"
        parts.append(stack([_answer(state), _unaided(state, writer)], columns))
    if state.reply:
        heading = text.strong("The other bot's answer")
        parts.append(_card("reply", _with_claims(heading, state.reply, state)))
    return stack(parts + [_opinion(state)] * bool(state.answer))


def stack(parts: list[str], style: str = "") -> str:
    grid = f"display:grid;gap:.75rem;overflow-wrap:anywhere;{style}"
    return f'<div style="{grid}">{"".join(parts)}</div>'


def findings(state: Breakdown) -> list[str]:
    def card(each: Assumption, checked: bool) -> str:
        return _card("assumption", verdicts.full(each, state, checked))

    parts = [
        _reading(state.reading)
        if each.basis == "heads" and state.reading
        else card(each, i < state.checked)
        for i, each in enumerate(state.assumed)
    ]
    if state.asked:
        parts += text.small("What it asks, which is not assumed:"), card(state.asked, True)
    return parts


def _card(name: str, body: str) -> str:
    style = f"padding:.8rem 1rem;border:1px solid {colours.NEUTRAL}55;border-radius:.5rem"
    return f'<div class="{name}" style="{style}">{body}</div>'


def _paragraph(words: str) -> str:
    return f'<p style="margin:.6rem 0 0;white-space:pre-wrap">{escape(words)}</p>'


def _stages(state: Breakdown) -> str:
    if state.stage == "done":
        return ""
    now = STAGES.index(state.stage)
    steps = (
        text.badge(f"{name}…", colours.ARROW)
        if i == now
        else text.small(f"{'✓ ' * (i < now)}{name}")
        for i, name in enumerate(_STEPS)
    )
    line = " &nbsp;→&nbsp; ".join(steps)
    if not state.checked:
        line += f" &nbsp; {text.small('A model is loaded on its first use, which takes a while.')}"
    return f'<div role="status" style="line-height:2">{line}</div>'


def _answer(state: Breakdown) -> str:
    label, _, colour = STATUSES[state.status]
    body = f"{text.strong('With the check')} &nbsp;{text.badge(label, colour)}"
    body += (
        f'<div style="margin-top:.4rem">{text.small(explanations.describe_decision(state))}</div>'
    )
    body += _paragraph(state.answer)
    if state.generated:
        held = (
            "Each sentence was checked against its source." if state.cited else "It may be wrong."
        )
        body += text.small(f"The language model wrote this answer. {held}")
    if state.cited:
        body += verdicts.folded("Sources", state.cited)
    elif not state.has_false_assumption and state.retrieved:
        body += verdicts.folded("The nearest passages", state.retrieved[:3])
    return _card("answer", body)


def _unaided(state: Breakdown, writer: str) -> str:
    heading = f"{text.strong('The model alone')} &nbsp;{text.small(writer)}"
    if state.unaided_check:
        return _card("unaided", _with_claims(heading, state.unaided_check, state))
    if state.stage != "done":
        return _card("unaided", heading + _paragraph(state.unaided or "…"))
    _, label, colour = STATUSES["unchecked"]
    badge = text.badge(label, colour)
    return _card("unaided", f"{heading} &nbsp;{badge}{_paragraph(state.unaided or 'No answer.')}")


def _with_claims(heading: str, reply: CheckedReply, state: Breakdown) -> str:
    _, label, colour = STATUSES[reply.status]
    is_done = state.stage == "done" or reply.checked == len(reply.claims)
    claims = (
        verdicts.brief(claim, is_done or i < reply.checked) for i, claim in enumerate(reply.claims)
    )
    if is_done:
        heading += f" &nbsp;{text.badge(label, colour)}"
    findings = "".join(claims) or text.small(explanations.describe_reply(reply))
    return heading + _paragraph(reply.text) + findings


def _opinion(state: Breakdown) -> str:
    """Folded, unless the evidence is silent."""
    if not (state.reading and state.atomic):
        return ""
    views = (
        f"<div>{escape(each.text)} {text.small(explanations.describe_truth_heads(each))}</div>"
        for each in (*state.assumptions, state.asked)
        if each and each.heads_p_false is not None
    )
    is_silent = state.decided_by in ("none", "heads")
    summary = text.small("A second opinion, from the model's attention heads")
    return (
        f'<details class="opinion"{" open" * is_silent}><summary>{summary}</summary>'
        f"{stack([_reading(state.reading), *views], 'margin-top:.5rem')}</details>"
    )


def _reading(reading: PremiseScore) -> str:
    flawed = reading.flags
    leaning = (
        "reads as flawed"
        if flawed
        else "reads as sound"
        if reading.p_false < 0.5
        else "not flagged"
    )
    colour = colours.FALSE if flawed else colours.TRUE if reading.p_false < 0.5 else colours.NEUTRAL
    heading = (
        text.badge(leaning, colour),
        text.strong("The premise heads"),
        text.small(explanations.describe_premise_score(reading)),
    )
    tick = f"position:absolute;left:{reading.caution:.0%};inset-block:-.2rem;border-left:2px solid"
    bar = (
        f'<div style="position:relative;height:.5rem;margin:.7rem 0 .3rem;border-radius:.25rem;'
        f'background:linear-gradient(90deg,{colour} {reading.p_false:.0%},{colours.NEUTRAL}33 0)">'
        f'<div style="{tick}"></div></div>'
    )
    source = text.small(f"{reading.source}. They read no evidence, and often flag sound questions.")
    return _card("reading", " &nbsp;".join(heading) + bar + source)
