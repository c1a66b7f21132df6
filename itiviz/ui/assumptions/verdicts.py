"""One statement's verdict and evidence, as HTML."""

from collections.abc import Sequence
from html import escape

from itiviz.assumptions.breakdown import Assumption, Breakdown, Quote
from itiviz.figures import colours
from itiviz.ui.shared import text

_VERDICTS = {
    "true": ("✓ true", colours.TRUE),
    "false": ("✗ false", colours.FALSE),
    "unverified": ("? unverified", colours.NEUTRAL),
}
_WHOLE_VERDICTS = {
    "true": ("✓ judged sound", colours.TRUE),
    "false": ("✗ judged flawed", colours.FALSE),
    "unverified": ("? no verdict", colours.NEUTRAL),
}
_ANSWERS = {
    "true": ("yes", colours.NEUTRAL),
    "false": ("no", colours.NEUTRAL),
    "unverified": ("not said", colours.NEUTRAL),
}
_CHECKING = ("checking…", colours.NEUTRAL)


def full(assumption: Assumption, state: Breakdown, checked: bool) -> str:
    """The deciding sentence is shown. Where nothing decided, all are folded."""
    verdicts = _VERDICTS if state.atomic else _WHOLE_VERDICTS
    verdicts = _ANSWERS if assumption is state.asked else verdicts
    label, colour = verdicts[assumption.verdict] if checked else _CHECKING
    heading = [text.badge(label, colour), text.strong(assumption.text)]
    heading += [text.small(_confidence(assumption))] * checked
    body = " &nbsp;".join(heading) + _origin(assumption, state.question, colour)
    if assumption.verdict == "unverified":
        return body + folded("The nearest passages", assumption.evidence)
    more = assumption.evidence[1:]
    return body + _deciding(assumption) + folded(f"{len(more)} more", more)


def brief(claim: Assumption, checked: bool) -> str:
    label, colour = _VERDICTS[claim.verdict] if checked else _CHECKING
    line = f"{text.badge(label, colour)} &nbsp;{escape(claim.text)}"
    if claim.verdict == "false" and claim.evidence:
        line += _deciding(claim)
    elif claim.verdict == "true" and claim.evidence:
        line += folded("Source", claim.evidence[:1])
    elif claim.basis == "model":
        line += f" {text.small(_confidence(claim))}"
    return f'<div class="claim" style="margin-top:.5rem;font-size:.875rem">{line}</div>'


def folded(label: str, quotes: Sequence[Quote]) -> str:
    body = "".join(map(_quote, quotes))
    return body and f"<details><summary>{text.small(label)}</summary>{body}</details>"


def _deciding(assumption: Assumption) -> str:
    if not assumption.evidence:
        return ""
    first, correction = assumption.evidence[0], assumption.correction
    line = f'<div style="margin:.4rem 0"><b>Correction:</b> {escape(correction)}</div>'
    return _quote(first) + line * (correction not in ("", first.text))


def _confidence(assumption: Assumption) -> str:
    refuted = assumption.p_false if assumption.p_refuted is None else assumption.p_refuted
    sure = {"true": 1 - assumption.p_false, "false": refuted}.get(assumption.verdict)
    if assumption.basis == "none":
        return "no evidence bears on it"
    reading = "unsure" if sure is None else f"confidence {min(sure, 0.99):.0%}"
    if assumption.p_false in (0, 1):
        reading = "no probability was given"
    if assumption.basis == "model":
        return f"the model's own judgement, without evidence: {reading}"
    return "the evidence does not settle it" if sure is None else reading


def _origin(assumption: Assumption, question: str, colour: str) -> str:
    if assumption.whole:
        line = "<b>As a whole:</b> no single part of it was found false."
    elif assumption.implicit:
        line = "<b>Implicit:</b> the question does not say this."
    elif assumption.spans:
        style = f"background:{colour}38;color:inherit;border-radius:.2rem;padding:0 .1rem"
        line, at = "Explicit: ", 0
        for start, end in assumption.spans:
            line += escape(question[at:start])
            line, at = f'{line}<mark style="{style}">{escape(question[start:end])}</mark>', end
        line += escape(question[at:])
    else:
        return ""
    return f'<div style="margin-top:.5rem;font-size:.875rem;opacity:.85">{line}</div>'


def _quote(quote: Quote) -> str:
    style = f"margin:.6rem 0;padding-left:.8rem;border-left:3px solid {colours.NEUTRAL}77"
    source = text.link(quote.source, quote.url)
    source += f" {text.small(f'· {quote.place}')}" * bool(quote.place)
    if (quote.contradicts or 0) > 0.5:
        source += f" {text.small(f'· contradicts it: {quote.contradicts:.0%}')}"
    return f'<div style="{style}">{escape(quote.text)}<br>{source}{_in_place(quote)}</div>'


def _in_place(quote: Quote) -> str:
    if not (quote.before or quote.after):
        return ""
    own = f'<mark style="background:{colours.WARNING}38;color:inherit">{escape(quote.text)}</mark>'
    body = "\n".join(filter(None, (escape(quote.before), own, escape(quote.after))))
    heading = f"<b>{escape(quote.section)}</b>\n" * bool(quote.section)
    style = f"white-space:pre-wrap;padding:.6rem;font-size:.875rem;background:{colours.NEUTRAL}18"
    summary = f"<summary>{text.small('Show it in the text')}</summary>"
    return f'<details class="place">{summary}<div style="{style}">{heading}{body}</div></details>'
