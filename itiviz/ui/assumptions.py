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
_SHOWN_QUOTES = 2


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
        with st.popover("Your own documents or text"):
            _uploader(files)
            pasted = st.text_area("Pasted text", key="pasted", persist_state="session")
    if own := [file.name for file in files] + ["pasted text"] * bool(pasted.strip()):
        st.html(text.small(f"Also searching: {', '.join(own)}"))
    return Evidence((*state.evidence, *files), pasted)


def _uploader(files: list[Path]) -> None:
    """The widget forgets its files on a page switch, so they are kept beside it."""

    def keep() -> None:
        files[:] = [catalog.keep_upload(f.name, f.getvalue()) for f in st.session_state["uploads"]]

    shown = st.file_uploader(
        "Text or Markdown files, or tables with title and text columns",
        list(documents.SUFFIXES),
        accept_multiple_files=True,
        key="uploads",
        on_change=text.reporting(keep),
    )
    if files and not shown:
        st.button("Forget the uploaded files", on_click=files.clear)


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
    parts += (_assumption(each, i < state.checked) for i, each in enumerate(state.assumptions))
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
    if state.has_false_assumption:
        heading = text.badge("False assumption", colours.FALSE)
    else:
        caveat = "The language model wrote this answer, and it is not checked." * state.generated
        heading = (
            f"{text.badge('No false assumption found', colours.TRUE)} &nbsp;{text.small(caveat)}"
        )
    body = f'<p style="margin:.6rem 0 0;white-space:pre-wrap">{escape(state.answer)}</p>'
    return _card("answer", heading + body)
