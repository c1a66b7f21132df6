"""The home page's view of the disk, the device and the models on it."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from itiviz.backend import jobs
from itiviz.cache import extras
from itiviz.core import limits, settings
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.ui.shared import shell, text


def storage() -> None:
    unfinished = 0 if jobs.running(shell.BUILD) else saved.leftover_size()
    removable: list[tuple[str, int, Callable[[], None]]] = [
        ("unfinished builds", unfinished, saved.remove_leftovers),
        *(
            (extras.EXTRAS[k], size, partial(extras.remove, k))
            for k, size in extras.sizes().items()
        ),
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        text.caption(f"Stored in {settings.cache_dir()}")
        if present := [each for each in removable if each[1]]:
            with st.popover("Free some disk"):
                st.caption("Saved studies and results need none of these.")
                for name, size, remove in present:
                    label = f"Remove {name} ({limits.size_text(size)})"
                    st.button(label, on_click=text.reporting(remove))


def panel() -> None:
    """Last on the page, because naming the device waits for torch."""
    from itiviz.models.device import describe

    text.caption(describe())
    if not (models := pool.loaded()):
        st.caption("No model is in memory. Each is loaded on its first use.")
    for model in models:
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            about = f"{limits.size_text(model.size)} {model.note}".strip()
            st.html(f"{text.strong(model.handle.ref.short_name)} {text.small(about)}")
            unload = partial(pool.unload, model.handle)
            st.button("Unload", key=f"unload {model.handle}", on_click=unload)
