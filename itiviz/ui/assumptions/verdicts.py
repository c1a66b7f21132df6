"""Renders checked statements as a compact list, in which each row opens onto its evidence.

A statement is something that a question takes for granted, or a claim in an answer. Both are an
`Assumption`, whose first quote is the one that decided it. All outside text is escaped.

An `Assumption` has a `verdict` (true, false or unverified) and the `basis` that this rests on:
"model" is a language model's own judgement, "heads" a probe on its attention heads, and "none"
means that no evidence bears on it. A `Breakdown` is the result for the whole question.
"""

from collections.abc import Mapping

from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.figures import colours
from itiviz.ui.assumptions import opinion, quotes
from itiviz.ui.shared import text

Labels = Mapping[str, tuple[str, str]]
"""The words and the colour for each verdict."""

_NOT_SETTLED = ("? Not settled", colours.NEUTRAL)
_STATEMENT_LABELS: Labels = {
    "true": ("✓ True", colours.TRUE),
    "false": ("✗ False", colours.FALSE),
    "unverified": _NOT_SETTLED,
}
_WHOLE_QUESTION_LABELS: Labels = {
    "true": ("✓ Nothing false", colours.TRUE),
    "false": ("✗ False assumption", colours.FALSE),
    "unverified": _NOT_SETTLED,
}
_YES_OR_NO_LABELS: Labels = {
    "true": ("Yes", colours.NEUTRAL),
    "false": ("No", colours.NEUTRAL),
    "unverified": _NOT_SETTLED,
}
_REPLY_LABELS: Labels = {
    "false_assumption": ("✗ Has a false claim", colours.FALSE),
    "sound": ("✓ Supported", colours.TRUE),
    "unchecked": _NOT_SETTLED,
    "no_claims": ("No claims", colours.NEUTRAL),
}
_PENDING = ("Checking…", colours.NEUTRAL)


def assumptions_html(breakdown: Breakdown, *, open_false: bool = False) -> str:
    """Render a row for each assumption, and one for what a yes/no question asks.

    With `open_false`, the false ones start open.
    """
    is_done = breakdown.stage == "done"
    # A method that is not `atomic` judges the question as a whole.
    labels = _STATEMENT_LABELS if breakdown.atomic else _WHOLE_QUESTION_LABELS
    rows = []
    for index, assumption in enumerate(breakdown.assumed):
        if assumption.basis == "heads" and breakdown.reading:
            rows.append(opinion.score_html(breakdown.reading))
        elif is_done:
            is_open = open_false and assumption.verdict == "false"
            rows.append(_row(assumption, labels, is_open=is_open))
        else:
            rows.append(_unfinished_row(assumption, labels, is_checked=index < breakdown.checked))
    html = _titled("What it takes for granted" if breakdown.atomic else "What was judged", rows)
    if breakdown.asked and is_done:
        html += _titled("What it asks", [_row(breakdown.asked, _YES_OR_NO_LABELS)])
    return html


def reply_html(reply: CheckedReply, *, is_done: bool, show_text: bool = True) -> str:
    """Render a chatbot's answer with its verdict, and below it a row for each of its claims."""
    html = f'<p class="reply-text">{quotes.prose_html(reply.text)}</p>' if show_text else ""
    if is_done:
        label = _label_html(*_REPLY_LABELS[reply.status])
        if reply.status in ("unchecked", "no_claims"):  # The other labels speak for themselves.
            label += f" {text.small(explanations.describe_reply(reply))}"
        html += f'<div role="status">{label}</div>'
    rows = []
    for index, claim in enumerate(reply.claims):
        if is_done:
            rows.append(_row(claim, _STATEMENT_LABELS, is_open=claim.verdict == "false"))
        else:
            rows.append(_unfinished_row(claim, _STATEMENT_LABELS, is_checked=index < reply.checked))
    return f'<div class="stack reply">{html}{_titled("What it claims", rows)}</div>'


def summary_html(label: str, colour: str, html: str, note: str = "") -> str:
    """Render the line of a row that is always visible: a verdict, what it is on, and a note."""
    note_html = f'<span class="note">{text.escape(note)}</span>'
    return f'{_label_html(label, colour)} <span class="statement">{html}</span> {note_html}'


def _label_html(label: str, colour: str) -> str:
    return f'<span class="label" style="--tone:{colour}">{label}</span>'


def _titled(title: str, rows: list[str]) -> str:
    return f'<div><div class="list-title">{title}</div>{"".join(rows)}</div>' if rows else ""


def _unfinished_row(statement: Assumption, labels: Labels, *, is_checked: bool) -> str:
    """Render a row that does not open yet, since the next redraw would close it again."""
    label, colour = labels[statement.verdict] if is_checked else _PENDING
    summary = summary_html(label, colour, quotes.prose_html(statement.text))
    return f'<div class="row"><div class="line">{summary}</div></div>'


def _row(statement: Assumption, labels: Labels, *, is_open: bool = False) -> str:
    label, colour = labels[statement.verdict]
    words = quotes.prose_html(statement.text)
    if statement.implicit:
        words += f" {text.small('(unspoken)')}"
    summary = summary_html(label, colour, words, _describe_confidence(statement))
    open_attribute = " open" if is_open else ""
    return (
        f'<details class="row assumption"{open_attribute}><summary>{summary}</summary>'
        f"<div>{_evidence_html(statement)}</div></details>"
    )


def _evidence_html(statement: Assumption) -> str:
    if statement.basis == "model":
        return text.small("This is a language model's own judgement, made without evidence.")
    if not statement.evidence:
        return text.small("No evidence was found that bears on it.")
    deciding, *others = statement.evidence
    html = ""
    if statement.verdict == "unverified":
        html = text.small("The sources neither confirm nor contradict it. This comes nearest:")
    html += quotes.quote_html(deciding)
    return html + quotes.folded_html(f"Other evidence that was weighed ({len(others)})", others)


def _describe_confidence(statement: Assumption) -> str:
    confidence = _confidence(statement)
    notes = []
    # A verdict that came without a probability is stored as exactly 0 or 1.
    if confidence is not None and statement.p_false not in (0, 1):
        notes.append(f"{min(confidence, 0.99):.0%} sure")  # Never rounded up to 100%.
    if statement.basis == "model":
        notes.append("without evidence")
    return ", ".join(notes)


def _confidence(statement: Assumption) -> float | None:
    """Return the probability that the verdict is right, or None if there is no verdict."""
    if statement.verdict == "true":
        return 1 - statement.p_false
    if statement.verdict == "false":
        # `p_false` includes half the probability that the evidence does not say. `p_refuted` leaves
        # that out, so it is used where there is one.
        return statement.p_false if statement.p_refuted is None else statement.p_refuted
    return None
