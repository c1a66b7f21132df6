"""Who is looking. A cookie tells a reload from another visitor, and is in no link."""

import re
from uuid import uuid4

import streamlit as st

_COOKIE = "itiviz-visitor"


def identity() -> str:
    if "visitor" not in st.session_state:
        sent = str(st.context.cookies.get(_COOKIE))
        st.session_state["visitor"] = sent if re.fullmatch("[0-9a-f]{32}", sent) else uuid4().hex
    return str(st.session_state["visitor"])


def script() -> str:
    return f'<script>document.cookie = "{_COOKIE}={identity()}; path=/; SameSite=Strict"</script>'
