"""The Assumptions page's pieces."""

from contextlib import closing
from dataclasses import dataclass
from html import escape
from pathlib import Path

import streamlit as st

from itiviz.assumptions.breakdown import STAGES, Assumption, Breakdown, Quote
from itiviz.backend import workbench
from itiviz.data import catalog, documents
from itiviz.figures import colours
from itiviz.ui import shell, text, view

_SOURCES = {"wikipedia": "Wikipedia", "library": "Library (model-written samples)"}
_VERDICTS = {
    "true": ("✓ true", colours.TRUE),
    "false": ("✗ false", colours.FALSE),
    "unverified": ("? unverified", colours.NEUTRAL),
}
_SHOWN_QUOTES = 1


@dataclass(frozen=True)
class Evidence:
    names: tuple[str | Path, ...]
    text: str


def evidence() -> Evidence:
    state = view.current()
    state.evidence = tuple(name for name in state.evidence if name in _SOURCES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.pills(
            "Evidence",
            _SOURCES,
            selection_mode="multi",
            format_func=_SOURCES.__getitem__,
            help="Wikipedia is searched live with the question's words. The library is about 150 "
            "short notes for trying the tool, not a reference.",
            **view.bound("evidence"),
        )
        files: list[Path] = st.session_state.setdefault("documents", [])
        texts: list[str] = st.session_state.setdefault("texts", [])
        with st.popover("Your own documents or text"):
            _own_evidence(files, texts)
        if own := [file.name for file in files] + ["pasted text"] * bool(texts):
            st.button("Forget mine", on_click=_forget)
    if own:
        st.html(text.small(f"Also searching: {', '.join(own)}"))
    return Evidence((*state.evidence, *files), "\n\n".join(texts))


def _own_evidence(files: list[Path], texts: list[str]) -> None:
    """Widgets forget on a page switch, so what is added is kept beside them."""

    def add() -> None:
        kept = (catalog.keep_upload(f.name, f.getvalue()) for f in st.session_state["uploads"])
        files[:] = dict.fromkeys((*files, *kept))
        texts.extend(filter(None, [st.session_state["pasted"].strip()]))

    with st.form("own evidence", clear_on_submit=True, border=False):
        st.file_uploader(
            "Text or Markdown files, or tables with title and text columns",
            list(documents.SUFFIXES),
            accept_multiple_files=True,
            key="uploads",
        )
        st.text_area("Pasted text", key="pasted")
        st.form_submit_button("Add to the evidence", type="primary", on_click=text.reporting(add))


def _forget() -> None:
    del st.session_state["documents"], st.session_state["texts"]


def breakdown(question: str, evidence: Evidence) -> None:
    if not question:
        text.notice(
            "Type a question or pick an example. It is split into what it takes for granted, and "
            "each part is checked against the evidence. The first run downloads the models."
        )
        return
    study, area = shell.current_study(), st.empty()
    model = study.model.name if study else None
    request = (question, evidence, model)
    last_request, last = st.session_state.get("breakdown", (None, None))
    if request != last_request:
        stream = workbench.stream_check(question, evidence.names, text=evidence.text, model=model)
        with closing(stream):
            for last in stream:
                area.html(_html(last))
        st.session_state["breakdown"] = (request, last)
    area.html(_html(last))
    st.caption(
        "Verdicts come from a small entailment model reading the quoted sentences, and it makes "
        "mistakes: read the evidence. Unverified means that the evidence did not settle it. "
        "Assumptions that the question's words do not spell out are not found."
    )
    st.button("Check again", on_click=st.session_state.pop, args=("breakdown", None))


def _html(state: Breakdown) -> str:
    """One element for the whole breakdown, so that it grows in place."""
    parts = [_stages(state), *(text.notice_html(notice, "warning") for notice in state.notices)]
    for i, each in enumerate(state.assumptions):
        if not (state.asked and each.text == state.question):
            parts.append(_assumption(each, i < state.checked))
    if state.asked:
        parts += (text.small("What it asks, which is not assumed:"), _assumption(state.asked, True))
    if state.answer:
        parts.append(_answer(state))
    return f'<div style="display:grid;gap:.75rem;overflow-wrap:anywhere">{"".join(parts)}</div>'


def _stages(state: Breakdown) -> str:
    now = STAGES.index(state.stage)
    steps = (
        text.badge(f"{name.title()}…", colours.ARROW)
        if i == now
        else text.small(f"{'✓ ' * (i < now)}{name.title()}")
        for i, name in enumerate(STAGES[:-1])
    )
    return f'<div role="status" style="line-height:2">{" &nbsp;→&nbsp; ".join(steps)}</div>'


def _card(name: str, body: str) -> str:
    style = f"padding:.8rem 1rem;border:1px solid {colours.NEUTRAL}55;border-radius:.5rem"
    return f'<div class="{name}" style="{style}">{body}</div>'


def _assumption(assumption: Assumption, checked: bool) -> str:
    statement = text.strong(assumption.text)
    if not checked:
        return _card("assumption", f"{text.badge('checking…', colours.NEUTRAL)} &nbsp;{statement}")
    sure = {"true": 1 - assumption.p_false, "false": assumption.p_false}.get(assumption.verdict)
    unsettled = (
        "the evidence does not settle it" if assumption.evidence else "no evidence bears on it"
    )
    confidence = unsettled if sure is None else f"confidence {min(sure, 0.99):.0%}"
    quotes = [_quote(quote) for quote in assumption.evidence]
    if more := quotes[_SHOWN_QUOTES:]:
        summary = f"<summary>{text.small(f'{len(more)} more')}</summary>"
        quotes[_SHOWN_QUOTES:] = [f"<details>{summary}{''.join(more)}</details>"]
    verdict = text.badge(*_VERDICTS[assumption.verdict])
    heading = f"{verdict} &nbsp;{statement} &nbsp;{text.small(confidence)}"
    return _card("assumption", heading + "".join(quotes))


def _quote(quote: Quote) -> str:
    stance = f"supports {quote.supports:.0%}, contradicts {quote.contradicts:.0%}"
    style = f"margin:.6rem 0;padding-left:.8rem;border-left:3px solid {colours.NEUTRAL}77"
    source = f"{text.link(quote.source, quote.url)} {text.small(f'· {stance}')}"
    return f'<div style="{style}">{escape(quote.text)}<br>{source}</div>'


def _answer(state: Breakdown) -> str:
    checked = [*state.assumptions, *filter(None, [state.asked])]
    if state.has_false_assumption:
        heading = text.badge("False assumption", colours.FALSE)
    elif all(each.verdict == "unverified" for each in checked):
        heading = text.badge("Could not be checked", colours.NEUTRAL)
    else:
        settled = all(each.verdict == "true" for each in state.assumptions)
        heading = text.badge(
            "No false assumption found", colours.TRUE if settled else colours.NEUTRAL
        )
    if state.generated:
        heading += f" &nbsp;{text.small('The language model wrote this answer. It may be wrong.')}"
    body = f'<p style="margin:.6rem 0 0;white-space:pre-wrap">{escape(state.answer)}</p>'
    return _card("answer", heading + body)
