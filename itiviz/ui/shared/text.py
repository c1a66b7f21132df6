"""Shows text that comes from users, files and models, without interpreting it.

Most Streamlit elements render Markdown, and so would fetch any image that such a text names. The
functions here escape the text and use `st.html`. `notice` and `caption` draw at once. The functions
that return a string return HTML, for the caller to combine and pass to `st.html`.
"""

import html
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import Literal, ParamSpec

import streamlit as st

from itiviz.core.errors import ItivizError, encodable, explain_system_errors
from itiviz.figures import colours
from itiviz.ui.shared import permissions

P = ParamSpec("P")
Tone = Literal["info", "warning", "error"]

_TONE_COLOURS = {"info": colours.TRUE, "warning": colours.WARNING, "error": colours.FALSE}


def notice(text: str, tone: Tone = "info") -> None:
    """Draw a message in a coloured box."""
    st.html(notice_html(text, tone))


def caption(text: str) -> None:
    """Draw small grey text."""
    st.html(small(text))


@contextmanager
def errors_as_notices() -> Iterator[None]:
    """End the block at an error that the user can act on, draw its message, and carry on."""
    try:
        with explain_system_errors():
            yield
    except ItivizError as error:
        notice(str(error), "error")


def showing_errors(callback: Callable[P, None]) -> Callable[P, None]:
    """Wrap a widget's callback in `errors_as_notices`.

    Streamlit runs callbacks before the page's script, where the page's own handler misses them.
    """

    def wrapped(*args: P.args, **kwargs: P.kwargs) -> None:
        with errors_as_notices():
            callback(*args, **kwargs)

    return wrapped


def escape(text: str) -> str:
    """Escape the text for HTML, with "?" for any character that UTF-8 cannot encode."""
    return html.escape(encodable(text))


def notice_html(text: str, tone: Tone) -> str:
    """Return a message's coloured box. The two hex digits after a colour are its opacity."""
    colour = _TONE_COLOURS[tone]
    role = "status" if tone == "info" else "alert"
    if tone == "error":
        text = permissions.current().redact(text)  # Public visitors may not see the server's paths.
    return (
        f'<div role="{role}" style="padding:.6rem .9rem;border-radius:.4rem;overflow-wrap:anywhere;'
        f'border-left:4px solid {colour};background:{colour}1f">{escape(text)}</div>'
    )


def lead(finding: str, details: str) -> str:
    """Return a page's main sentence in large type, with its details under it."""
    return (
        f'<div class="lead" style="font-size:1.25rem;font-weight:600;line-height:1.3">'
        f'{escape(finding)}</div><div style="margin-top:.2rem;opacity:.8">{escape(details)}</div>'
    )


def strong(text: str) -> str:
    return f"<b>{escape(text)}</b>"


def small(text: str) -> str:
    return f'<span style="font-size:.875rem;opacity:.7">{escape(text)}</span>'


def badge(text: str, colour: str) -> str:
    return (
        f'<span style="padding:.1rem .6rem;border-radius:1rem;font-weight:600;white-space:nowrap;'
        f'border:2px solid {colour};background:{colour}26">{escape(text)}</span>'
    )


def link(text: str, url: str) -> str:
    """Return a link if `url` is a web address, and otherwise only the text."""
    if not url.startswith(("https://", "http://")):
        return small(text)
    return f'<a href="{escape(url)}" target="_blank" rel="noreferrer">{small(text)}</a>'


def local_time(iso_time: str) -> str:
    """Format a time in the visitor's time zone, as plain text."""
    # The browser reports the minutes by which it is behind UTC, so the sign is reversed.
    offset = timedelta(minutes=-(st.context.timezone_offset or 0))
    moment = datetime.fromisoformat(iso_time).astimezone(timezone(offset))
    return f"{moment:%d %b %H:%M:%S}"


def options_help(meanings: Mapping[str, str]) -> str:
    """Return a Markdown list that explains a widget's options. Pass only itiviz's own text."""
    return "\n".join(f"- **{name}**: {meaning}" for name, meaning in meanings.items())
