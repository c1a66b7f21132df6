"""Renders one checked statement as HTML: its verdict, and the quoted evidence behind it.

The statement is something that a question takes for granted, or a claim in an answer. Both are an
`Assumption`, whose first quote is the one that decided it. All outside text is escaped.

An `Assumption` has a `verdict` (true, false or unverified) and the `basis` that this rests on:
"model" is a language model's own judgement, and "none" means that no evidence bears on it. A
`Breakdown` is the result for the whole question. Two hex digits after a colour are its opacity.
"""

from collections.abc import Sequence
from html import escape

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.figures import colours
from itiviz.ui.assumptions.quotes import folded_html, quote_html
from itiviz.ui.shared import text

# Each table gives a badge's label and colour for each verdict.
_STATEMENT_BADGES = {
    "true": ("✓ true", colours.TRUE),
    "false": ("✗ false", colours.FALSE),
    "unverified": ("? unverified", colours.NEUTRAL),
}
_WHOLE_QUESTION_BADGES = {
    "true": ("✓ judged sound", colours.TRUE),
    "false": ("✗ judged flawed", colours.FALSE),
    "unverified": ("? no verdict", colours.NEUTRAL),
}
_YES_OR_NO_BADGES = {
    "true": ("yes", colours.NEUTRAL),
    "false": ("no", colours.NEUTRAL),
    "unverified": ("not said", colours.NEUTRAL),
}
_PENDING_BADGE = ("checking…", colours.NEUTRAL)


def assumption_html(assumption: Assumption, breakdown: Breakdown, *, is_checked: bool) -> str:
    """Render an assumption in full. The deciding quote is shown, and all others are folded."""
    if assumption is breakdown.asked:  # What a yes-or-no question asks, and does not assume.
        badges = _YES_OR_NO_BADGES
    elif breakdown.atomic:  # The question was split into statements, and not judged as a whole.
        badges = _STATEMENT_BADGES
    else:
        badges = _WHOLE_QUESTION_BADGES
    label, colour = badges[assumption.verdict] if is_checked else _PENDING_BADGE
    heading = [text.badge(label, colour), text.strong(assumption.text)]
    if is_checked:
        heading.append(text.small(_describe_confidence(assumption)))
    html = " &nbsp;".join(heading) + _origin_html(assumption, breakdown.question, colour)
    if assumption.verdict == "unverified":
        return html + folded_html("The nearest passages", assumption.evidence)
    other_quotes = assumption.evidence[1:]
    html += _deciding_quote_html(assumption)
    return html + folded_html(f"{len(other_quotes)} more", other_quotes)


def claim_html(claim: Assumption, *, is_checked: bool) -> str:
    """Render an answer's claim on one line. Only a false one has its quote unfolded."""
    label, colour = _STATEMENT_BADGES[claim.verdict] if is_checked else _PENDING_BADGE
    line = f"{text.badge(label, colour)} &nbsp;{escape(claim.text)}"
    if claim.verdict == "false" and claim.evidence:
        line += _deciding_quote_html(claim)
    elif claim.verdict == "true" and claim.evidence:
        line += folded_html("Source", claim.evidence[:1])
    elif claim.basis == "model":
        line += f" {text.small(_describe_confidence(claim))}"
    return f'<div class="claim" style="margin-top:.5rem;font-size:.875rem">{line}</div>'


def _deciding_quote_html(assumption: Assumption) -> str:
    if not assumption.evidence:
        return ""
    quote = assumption.evidence[0]
    html = quote_html(quote)
    correction = assumption.correction
    if correction and correction != quote.text:
        html += f'<div style="margin:.4rem 0"><b>Correction:</b> {escape(correction)}</div>'
    return html


def _describe_confidence(assumption: Assumption) -> str:
    if assumption.basis == "none":
        return "no evidence bears on it"
    confidence = _confidence(assumption)
    if assumption.p_false in (0, 1):  # A bare verdict is stored as exactly 0 or 1.
        description = "no probability was given"
    elif confidence is None:
        description = "unsure"
    else:
        description = f"confidence {min(confidence, 0.99):.0%}"  # Never rounded up to 100%.
    if assumption.basis == "model":
        return f"the model's own judgement, without evidence: {description}"
    return "the evidence does not settle it" if confidence is None else description


def _confidence(assumption: Assumption) -> float | None:
    """Return the probability that the verdict is right, or None if there is no verdict."""
    if assumption.verdict == "true":
        return 1 - assumption.p_false
    if assumption.verdict == "false":
        # `p_false` includes half the probability that the evidence does not say. `p_refuted` leaves
        # that out, so it is used where there is one.
        return assumption.p_false if assumption.p_refuted is None else assumption.p_refuted
    return None


def _origin_html(assumption: Assumption, question: str, colour: str) -> str:
    """Render a line that says where in the question the assumption comes from."""
    if assumption.whole and assumption.spans and assumption.text in question:
        line = f"In the asker's own words: {_highlight(question, assumption.spans, colour)}"
    elif assumption.whole:
        line = "<b>As a whole:</b> no single part of it was found false."
    elif assumption.implicit:
        line = "<b>Implicit:</b> the question does not say this."
    elif assumption.spans:
        line = f"Explicit: {_highlight(question, assumption.spans, colour)}"
    else:
        return ""
    return f'<div style="margin-top:.5rem;font-size:.875rem;opacity:.85">{line}</div>'


def _highlight(question: str, spans: Sequence[tuple[int, int]], colour: str) -> str:
    """Render the question with a highlight on each (start, end) range of characters."""
    style = f"background:{colour}38;color:inherit;border-radius:.2rem;padding:0 .1rem"
    html = ""
    position = 0
    for start, end in spans:
        html += escape(question[position:start])
        html += f'<mark style="{style}">{escape(question[start:end])}</mark>'
        position = end
    return html + escape(question[position:])
