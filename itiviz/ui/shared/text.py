"""Showing text from users, files and models as text. Most of Streamlit would render Markdown."""

import html
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Literal

import streamlit as st

from itiviz.core.errors import ItivizError, encodable, explaining_system
from itiviz.figures import colours
from itiviz.ui.shared import demo

Tone = Literal["info", "warning", "error"]

_TONES = {"info": colours.TRUE, "warning": colours.WARNING, "error": colours.FALSE}


def escape(text: str) -> str:
    return html.escape(encodable(text))


def when(created: str) -> str:
    """An ISO time, in the visitor's time zone."""
    offset = timedelta(minutes=-(st.context.timezone_offset or 0))
    return f"{datetime.fromisoformat(created).astimezone(timezone(offset)):%d %b %H:%M:%S}"


def notice(text: str, tone: Tone = "info") -> None:
    st.html(notice_html(text, tone))


def notice_html(text: str, tone: Tone) -> str:
    colour, role = _TONES[tone], "status" if tone == "info" else "alert"
    text = demo.screened(text) if tone == "error" else text
    return (
        f'<div role="{role}" style="padding:.6rem .9rem;border-radius:.4rem;overflow-wrap:anywhere;'
        f'border-left:4px solid {colour};background:{colour}1f">{escape(text)}</div>'
    )


def reporting(callback: Callable[[], None]) -> Callable[[], None]:
    """Show a user's mistake and go on. Callbacks run outside the page's own handling."""

    def run() -> None:
        try:
            with explaining_system():
                callback()
        except ItivizError as error:
            notice(str(error), "error")

    return run


def caption(text: str) -> None:
    st.html(small(text))


def strong(text: str) -> str:
    return f"<b>{escape(text)}</b>"


def small(text: str) -> str:
    """HTML in the style of a caption."""
    return f'<span style="font-size:.875rem;opacity:.7">{escape(text)}</span>'


def badge(text: str, colour: str) -> str:
    return (
        f'<span style="padding:.1rem .6rem;border-radius:1rem;font-weight:600;white-space:nowrap;'
        f'border:2px solid {colour};background:{colour}26">{escape(text)}</span>'
    )


def link(text: str, url: str) -> str:
    """HTML. A document's address becomes a link only if it is a web address."""
    if not url.startswith(("https://", "http://")):
        return small(text)
    return f'<a href="{escape(url)}" target="_blank" rel="noreferrer">{small(text)}</a>'


def explained(meanings: Mapping[str, str]) -> str:
    """Markdown for the help of a choice. Only for our own words."""
    return "\n".join(f"- **{name}**: {meaning}" for name, meaning in meanings.items())
