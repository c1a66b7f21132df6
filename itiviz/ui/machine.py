"""The home page's view of the device and the models on it."""

import streamlit as st

from itiviz.backend import resident
from itiviz.core import limits
from itiviz.ui import text


def panel() -> None:
    """Last on the page, because naming the device waits for torch."""
    text.caption(resident.device())
    if not (models := resident.loaded()):
        st.caption("No model is in memory. Each is loaded on its first use.")
    for model in models:
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            st.html(f"{text.strong(model.name)} {text.small(limits.size_text(model.size))}")
            st.button(
                "Unload", key=f"unload {model.key}", on_click=resident.unload, args=(model.key,)
            )
