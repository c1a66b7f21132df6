"""Tells visitors apart, and remembers things for each of them across page reloads.

Streamlit's `session_state` is lost on a reload. So each browser gets a random id in a cookie, and
the server keeps a dictionary for each id in memory. Neither appears in a link, so sharing a link
does not share them.
"""

import re
from functools import lru_cache
from typing import TypeVar, cast
from uuid import uuid4

import streamlit as st

from itiviz.ui.shared import permissions

T = TypeVar("T")

_COOKIE = "itiviz-visitor"
_COOKIE_SECONDS = 400 * 24 * 3_600  # The most that browsers allow. Every visit renews it.


def identity() -> str:
    """Return this browser's id: the one in its cookie, or a new one."""
    if "visitor" not in st.session_state:
        cookie = str(st.context.cookies.get(_COOKIE))
        is_valid = re.fullmatch("[0-9a-f]{32}", cookie)  # The form of `uuid4().hex`.
        st.session_state["visitor"] = cookie if is_valid else uuid4().hex
    return str(st.session_state["visitor"])


def cookie_script() -> str:
    """Return the HTML that stores the id in the browser."""
    cookie = f"{_COOKIE}={identity()}; path=/; max-age={_COOKIE_SECONDS}; SameSite=Strict"
    return f'<script>document.cookie = "{cookie}"</script>'


def setdefault(name: str, default: T) -> T:
    """Return what this visitor has stored under `name`, storing `default` there at first."""
    return cast(T, _storage(identity()).setdefault(name, default))


def setdefault_questions(name: str, default: T) -> T:
    """Do as `setdefault`, for a value that holds questions that the visitor has typed.

    In a public demo, such a value is kept only until the tab is closed or reloaded.
    """
    if permissions.current().can_keep_questions:
        return setdefault(name, default)
    return cast(T, st.session_state.setdefault(name, default))


@lru_cache(maxsize=1_000)
def _storage(visitor_id: str) -> dict[str, object]:
    """Return the same dictionary for the same id, for the 1,000 most recent visitors."""
    return {}
