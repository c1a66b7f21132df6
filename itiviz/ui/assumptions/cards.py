"""A breakdown as HTML: one element, so that it grows in place."""

from html import escape

from itiviz.assumptions.breakdown import STAGES, Assumption, Breakdown, PremiseScore, Quote
from itiviz.assumptions.witnesses import explanations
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
_SHOWN_QUOTES = 1


def breakdown(state: Breakdown, writer: str = "") -> str:
    parts = [_stages(state), *(text.notice_html(notice, "warning") for notice in state.notices)]
    parts += findings(state)
    if state.answer:
        columns = "grid-template-columns:repeat(auto-fit,minmax(18rem,1fr))"
        parts.append(stack([_answer(state), _unaided(state, writer)], columns))
    return stack(parts)


def stack(parts: list[str], style: str = "") -> str:
    grid = f"display:grid;gap:.75rem;overflow-wrap:anywhere;{style}"
    return f'<div style="{grid}">{"".join(parts)}</div>'


def findings(state: Breakdown) -> list[str]:
    parts = [_first_reading(state.reading)] if state.reading else []
    parts += [
        _assumption(each, state.question, i < state.checked, state.atomic)
        for i, each in enumerate(state.assumptions)
        if not (state.asked and each.text == state.question) and each.basis != "heads"
    ]
    if state.asked:
        parts.append(text.small("What it asks, which is not assumed:"))
        parts.append(_assumption(state.asked, state.question, True, state.atomic))
    return parts


def _card(name: str, body: str) -> str:
    style = f"padding:.8rem 1rem;border:1px solid {colours.NEUTRAL}55;border-radius:.5rem"
    return f'<div class="{name}" style="{style}">{body}</div>'


def _paragraph(words: str) -> str:
    return f'<p style="margin:.6rem 0 0;white-space:pre-wrap">{escape(words)}</p>'


def _stages(state: Breakdown) -> str:
    if state.stage == "done" and not state.atomic:
        return ""
    now = STAGES.index(state.stage)
    steps = (
        text.badge(f"{name.title()}…", colours.ARROW)
        if i == now
        else text.small(f"{'✓ ' * (i < now)}{name.title()}")
        for i, name in enumerate(STAGES[:-1])
    )
    line = " &nbsp;→&nbsp; ".join(steps)
    if not state.checked and state.stage != "done":
        line += f" &nbsp; {text.small('A model is loaded on its first use, which takes a while.')}"
    return f'<div role="status" style="line-height:2">{line}</div>'


def _first_reading(reading: PremiseScore) -> str:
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
        text.strong("First reading, by the premise heads"),
        text.small(explanations.first_reading(reading)),
    )
    tick = f"position:absolute;left:{reading.caution:.0%};inset-block:-.2rem;border-left:2px solid"
    bar = (
        f'<div style="position:relative;height:.5rem;margin:.7rem 0 .3rem;border-radius:.25rem;'
        f'background:linear-gradient(90deg,{colour} {reading.p_false:.0%},{colours.NEUTRAL}33 0)">'
        f'<div style="{tick}"></div></div>'
    )
    source = text.small(f"{reading.source}. One forward pass, and no evidence.")
    return _card("reading", " &nbsp;".join(heading) + bar + source)


def _second_witness(assumption: Assumption) -> str:
    if assumption.heads_p_false is None:
        return ""
    mark = f"{text.badge('⚠ witnesses disagree', colours.WARNING)} &nbsp;" * assumption.is_disputed
    said = text.small(explanations.on_statement(assumption))
    return f'<div class="witness" style="margin-top:.5rem">{mark}{said}</div>'


def _assumption(assumption: Assumption, question: str, checked: bool, atomic: bool) -> str:
    verdicts = _VERDICTS if atomic else _WHOLE_VERDICTS
    label, colour = verdicts[assumption.verdict] if checked else ("checking…", colours.NEUTRAL)
    heading = [text.badge(label, colour), text.strong(assumption.text)]
    heading += [text.small(_confidence(assumption))] * checked
    quotes = list(map(_quote, assumption.evidence))
    if more := quotes[_SHOWN_QUOTES:]:
        summary = f"<summary>{text.small(f'{len(more)} more')}</summary>"
        quotes[_SHOWN_QUOTES:] = [f"<details>{summary}{''.join(more)}</details>"]
    if assumption.correction and assumption.correction != assumption.evidence[0].text:
        correction = f"<b>Correction:</b> {escape(assumption.correction)}"
        quotes.insert(1, f'<div style="margin:.4rem 0">{correction}</div>')
    body = (
        " &nbsp;".join(heading)
        + _second_witness(assumption)
        + _origin(assumption, question, colour)
    )
    return _card("assumption", body + "".join(quotes))


def _confidence(assumption: Assumption) -> str:
    sure = {"true": 1 - assumption.p_false, "false": assumption.p_false}.get(assumption.verdict)
    if assumption.basis == "none":
        return "no evidence bears on it"
    reading = "unsure" if sure is None else f"confidence {min(sure, 0.99):.0%}"
    if assumption.p_false in (0, 1):
        reading = "no probability was given"
    if assumption.basis == "model":
        return f"the model's own judgement, without evidence: {reading}"
    return "the evidence does not settle it" if sure is None else reading


def _origin(assumption: Assumption, question: str, colour: str) -> str:
    if assumption.implicit:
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


def _answer(state: Breakdown) -> str:
    checked = [*state.assumptions, *filter(None, [state.asked])]
    if state.has_false_assumption:
        label = "Likely flawed" if state.decided_by == "heads" else "False assumption"
        verdict = text.badge(label, colours.FALSE)
    elif state.decided_by == "heads":
        verdict = text.badge("Not flagged", colours.NEUTRAL)
    elif all(each.verdict == "unverified" for each in checked):
        unread = not any(each.evidence for each in checked)
        verdict = text.badge("Could not be checked" if unread else "Not settled", colours.NEUTRAL)
    else:
        colour = colours.TRUE if state.all_true else colours.NEUTRAL
        verdict = text.badge("No false assumption found", colour)
    body = f"{text.strong('With the check')} &nbsp;{verdict}"
    body += f'<div style="margin-top:.4rem">{text.small(explanations.decision(state))}</div>'
    body += _paragraph(state.answer)
    warning = text.small("The language model wrote this answer. It may be wrong.")
    return _card("answer", body + warning * state.generated)


def _unaided(state: Breakdown, writer: str) -> str:
    heading = f"{text.strong('The model alone')} &nbsp;{text.small(writer)}"
    words = state.unaided or ("No answer." if state.stage == "done" else "…")
    return _card("unaided", heading + _paragraph(words) + text.small("No evidence and no check."))
