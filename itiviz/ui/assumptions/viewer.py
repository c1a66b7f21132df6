"""The dialog that shows a document as it was read, with the quoted unit marked.

It opens from the list of the visitor's documents, or from the button beside any quote.

1. A page calls `show` before it draws anything else, and `offer` with each result that it draws.
2. Quotes are drawn as HTML, in which a button has only the quote's id. `viewer.js` sends that id
   when the button is pressed. An id that `offer` has not seen in this tab opens nothing.
3. `backend/viewing.py` finds the document. A long one is shown a part at a time, with a search.

A *unit* is a sentence, list item or table cell. A `Breakdown` is the result for one question.
"""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply, Quote
from itiviz.backend import viewing
from itiviz.backend.viewing import Position, ReadDocument
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.data import uploads
from itiviz.data.uploads import Upload
from itiviz.ui.assumptions import document_html, quotes
from itiviz.ui.shared import permissions, text, visitor
from itiviz.ui.shared.widgets import bind

# These three are `session_state` keys.
LISTENER = "quote-listener"
_OFFERED = "offered quotes"
_OPENED = "opened document"

_SCRIPT = Path(__file__).with_name("viewer.js").read_text("utf-8")
_STYLE = Path(__file__).with_name("assumptions.css").read_text("utf-8")
_MAX_OFFERED = 5_000
_PASSAGES_PER_PART = 40  # A passage has at most 1,500 characters, so this is up to 20 pages.
_HOW_TO_READ = (
    "Only this text can be evidence. Grey words are read together with what they introduce."
)
_NOT_AVAILABLE = "The whole document is not here to open. This is the text around the quote."
_QUOTE_IS_GONE = "The document has changed since the check, and no longer has the quoted words."


@dataclass
class _Opened:
    """What the dialog shows: the source of a quote, or else the upload whose key is given."""

    quote: Quote | None = None
    question: str = ""  # The question for which the quote was found.
    upload_key: str = ""
    part: int | None = None  # None is the part that has the marked unit.
    words: str = ""  # What the visitor is searching for.
    match_number: int = 0  # How often they have asked for the next match.


def show() -> None:
    """Style the page's results, listen to the quotes' buttons, and draw any open document."""
    listener = st.components.v2.component("quotes", js=_SCRIPT, css=_STYLE, isolate_styles=False)
    listener(key=LISTENER, on_pressed_change=_open_pressed_quote)
    if _OPENED in st.session_state:
        _dialog(st.session_state[_OPENED])


def offer(breakdown: Breakdown, *replies: CheckedReply | None) -> None:
    """Let the visitor open the sources of a result's quotes, and of those on any replies to it."""
    statements: list[Assumption | None] = [*breakdown.assumptions, breakdown.asked]
    for reply in replies:
        if reply:
            statements += reply.claims
    all_quotes = [*breakdown.cited, *breakdown.retrieved]
    for statement in statements:
        if statement:
            all_quotes += statement.evidence

    offered = st.session_state.setdefault(_OFFERED, {})
    for quote in all_quotes:
        quote_id = quotes.quote_id(quote)
        offered.pop(quote_id, None)  # It moves to the end, where the newest are.
        offered[quote_id] = (quote, breakdown.question)
    while len(offered) > _MAX_OFFERED:
        del offered[next(iter(offered))]


def open_quote(quote_id: str) -> None:
    """Open the source of the quote with this id, if the page has offered it."""
    offered = st.session_state.get(_OFFERED, {})
    if quote_id in offered:
        quote, question = offered[quote_id]
        st.session_state[_OPENED] = _Opened(quote, question)


def open_upload(upload: Upload) -> None:
    st.session_state[_OPENED] = _Opened(upload_key=upload.key)


def own_documents() -> list[Upload]:
    """Return the documents that this browser has uploaded. A visitor to a demo has none."""
    if not permissions.current().can_use_files:
        return []
    return uploads.documents_of(visitor.identity())


def _open_pressed_quote() -> None:
    open_quote(str(st.session_state.get(LISTENER, {}).get("pressed")))


def _close() -> None:
    st.session_state.pop(_OPENED, None)


@st.dialog("The document, as it was read", width="medium", on_dismiss=_close)
def _dialog(opened: _Opened) -> None:
    document = None
    with st.container():
        try:
            with st.spinner("Reading…"), explain_system_errors():
                document = _load(opened)
        except ItivizError as error:
            text.notice(str(error), "error")
    if document:
        _show_document(document, opened)
    elif opened.quote:
        text.caption(_NOT_AVAILABLE)
        st.html(quotes.surroundings_html(opened.quote))


def _load(opened: _Opened) -> ReadDocument | None:
    if opened.quote:
        return viewing.open_source_of(opened.quote, opened.question, own_documents())
    for upload in own_documents():
        if upload.key == opened.upload_key:
            return viewing.open_upload(upload)
    raise ItivizError("This document has been removed.")


def _show_document(document: ReadDocument, opened: _Opened) -> None:
    """Draw one part of the document. A search moves the mark from the quote to its match."""
    marked = document.locate(opened.quote) if opened.quote else None
    st.html(_heading_html(document, has_lost_quote=bool(opened.quote) and marked is None))

    found = document.search(opened.words)
    if found:
        marked = found[opened.match_number % len(found)]
    n_passages = len(document.passages)
    parts = []
    for start in range(0, n_passages, _PASSAGES_PER_PART):
        parts.append(range(start, min(start + _PASSAGES_PER_PART, n_passages)))
    part = opened.part
    if part is None or part >= len(parts):
        part = marked.passage // _PASSAGES_PER_PART if marked else 0

    if len(parts) > 1:  # The browser's own search will do for a short document.
        with st.container(horizontal=True, vertical_alignment="center"):
            _part_controls(opened, part, [_describe_part(document, each) for each in parts])
        with st.container(horizontal=True, vertical_alignment="center"):
            _search_controls(opened, found)
    st.html(document_html.part_html(document, parts[part], marked, set(found)))


def _heading_html(document: ReadDocument, *, has_lost_quote: bool) -> str:
    name = text.strong(document.name)
    if document.url:
        name += f" &nbsp;{text.link('See the original', document.url)}"
    parts = [f"<div>{name}<br>{text.small(_HOW_TO_READ)}</div>"]
    parts += [text.notice_html(notice, "warning") for notice in document.notices]
    if has_lost_quote:
        parts.append(text.notice_html(_QUOTE_IS_GONE, "warning"))
    return f'<div class="stack">{"".join(parts)}</div>'


def _describe_part(document: ReadDocument, part: range) -> str:
    """Name a part by its pages, or else by the heading or the words that it starts with."""
    first_passage = document.passages[part[0]]
    first_unit = first_passage.units[0]
    last_unit = document.passages[part[-1]].units[-1]
    if first_unit.page and last_unit.page:
        return f"pages {first_unit.page} to {last_unit.page}"
    start = " > ".join(first_passage.section) or first_passage.excerpts[0].text
    return f"from “{start[:50]}”"


def _part_controls(opened: _Opened, part: int, descriptions: list[str]) -> None:
    def go_to(number: int) -> None:
        opened.part = number

    labels = {}
    for number, description in enumerate(descriptions):
        labels[number] = f"Part {number + 1} of {len(descriptions)}: {description}"
    binding = bind(opened, "part", shown=part)
    st.selectbox("Part", label_visibility="collapsed", **binding.for_select(labels))
    st.button("Earlier", on_click=go_to, args=(part - 1,), disabled=part == 0)
    st.button("Later", on_click=go_to, args=(part + 1,), disabled=part == len(descriptions) - 1)


def _search_controls(opened: _Opened, found: list[Position]) -> None:
    """Draw the search box, and a button that steps through the units that it has `found`."""

    def search(words: str) -> None:
        opened.words = words
        opened.match_number = 0
        opened.part = None

    def next_match() -> None:
        opened.match_number += 1
        opened.part = None

    st.text_input(
        "Find words in it",
        placeholder="Find words anywhere in the document",
        label_visibility="collapsed",
        **bind(opened, "words", on_edit=search).for_input(),
    )
    if found:
        label = f"{opened.match_number % len(found) + 1:,} of {len(found):,}: next"
    else:
        label = "Not found" if opened.words.strip() else "Next"
    st.button(label, key="next match", on_click=next_match, disabled=not found)
