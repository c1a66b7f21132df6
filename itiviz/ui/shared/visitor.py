"""Who is looking. A cookie tells a reload from another visitor, and is in no link."""

import re
from uuid import uuid4

import streamlit as st

BACK = "back"
"""A URL parameter that the browser sets anew on Back or Forward."""

_COOKIE = "itiviz-visitor"
_SCRIPT = """<script>
document.cookie = "%s=%s; path=/; SameSite=Strict";
window.itivizBack ??= () => {
    const url = new URL(location);
    url.searchParams.set("%s", Date.now());
    history.replaceState(history.state, "", url);
};
addEventListener("popstate", window.itivizBack, true);
</script>"""


def identity() -> str:
    if "visitor" not in st.session_state:
        sent = str(st.context.cookies.get(_COOKIE))
        st.session_state["visitor"] = sent if re.fullmatch("[0-9a-f]{32}", sent) else uuid4().hex
    return str(st.session_state["visitor"])


def script() -> str:
    return _SCRIPT % (_COOKIE, identity(), BACK)
