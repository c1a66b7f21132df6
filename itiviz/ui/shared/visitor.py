"""Who is looking. A cookie tells a reload from another visitor, and is in no link."""

import re
from functools import lru_cache
from typing import TypeVar, cast
from uuid import uuid4

import streamlit as st

T = TypeVar("T")

_COOKIE = "itiviz-visitor"


def identity() -> str:
    if "visitor" not in st.session_state:
        sent = str(st.context.cookies.get(_COOKIE))
        st.session_state["visitor"] = sent if re.fullmatch("[0-9a-f]{32}", sent) else uuid4().hex
    return str(st.session_state["visitor"])


def script() -> str:
    return f'<script>document.cookie = "{_COOKIE}={identity()}; path=/; SameSite=Strict"</script>'


def kept(name: str, first: T) -> T:
    """As the session's `setdefault`, but it outlives a reload. It is in no link."""
    return cast(T, _belongings(identity()).setdefault(name, first))


@lru_cache(maxsize=1_000)
def _belongings(visitor: str) -> dict[str, object]:
    return {}
