"""Who is looking. A cookie tells a reload from another visitor, and is in no link."""

import re
from functools import lru_cache
from typing import TypeVar, cast
from uuid import uuid4

import streamlit as st

T = TypeVar("T")

_COOKIE = "itiviz-visitor"
_COOKIE_SECONDS = 400 * 24 * 3_600  # The most that browsers allow. Every visit renews it.


def identity() -> str:
    if "visitor" not in st.session_state:
        sent = str(st.context.cookies.get(_COOKIE))
        st.session_state["visitor"] = sent if re.fullmatch("[0-9a-f]{32}", sent) else uuid4().hex
    return str(st.session_state["visitor"])


def script() -> str:
    cookie = f"{_COOKIE}={identity()}; path=/; max-age={_COOKIE_SECONDS}; SameSite=Strict"
    return f'<script>document.cookie = "{cookie}"</script>'


def kept(name: str, first: T) -> T:
    """As the session's `setdefault`, but it outlives a reload. It is in no link, nor on disk."""
    return cast(T, _belongings(identity()).setdefault(name, first))


@lru_cache(maxsize=1_000)
def _belongings(visitor: str) -> dict[str, object]:
    return {}
