"""The home page's view of the disk, the device and the models on it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from itiviz.backend import jobs, removal
from itiviz.backend.holders import Holder
from itiviz.cache import budget, extras, store
from itiviz.core import limits, settings
from itiviz.data import uploads
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.ui.shared import shell, text, visitor

_HOLDING = "holding removed uploads"


class _Removable(NamedTuple):
    name: str
    size: int
    remove: Callable[[], None]


def storage() -> None:
    limit = budget.describe(budget.spent(), settings.cache_limit())
    removable = [each for each in _removable() if each.size]
    with st.container(horizontal=True, vertical_alignment="center"):
        text.caption(f"Stored in {settings.cache_dir()}. {limit}")
        if removable:
            with st.popover("Free some disk", key=f"freeing {_HOLDING in st.session_state}"):
                st.caption("Saved studies and results need none of these.")
                for name, size, remove in removable:
                    label = f"Remove {name} ({limits.size_text(size)})"
                    st.button(label, on_click=text.reporting(remove))
    _offer_holders()


def _removable() -> list[_Removable]:
    unfinished = 0 if jobs.running(shell.BUILD) else saved.leftover_size()
    found = [_Removable("unfinished builds", unfinished, saved.remove_leftovers)]
    for name, size in extras.sizes().items():
        if name != "uploads":
            found.append(_Removable(extras.title(name), size, partial(extras.remove, name)))
    own = removal.uploads_of(visitor.identity())
    others = [folder for folder in uploads.folders() if folder not in own]
    for name, folders in (("uploaded files", own), ("other visitors' uploads", others)):
        size = sum(map(store.folder_size, folders))
        found.append(_Removable(name, size, partial(_remove_uploads, folders)))
    return found


def _remove_uploads(folders: list[Path]) -> None:
    holding = removal.remove_uploads(folders)
    if holding:
        st.session_state[_HOLDING] = holding


def _offer_holders() -> None:
    holding: list[Holder] = st.session_state.get(_HOLDING, [])
    if not holding:
        return

    def remove() -> None:
        for holder in holding:
            holder.remove()
        keep()

    def keep() -> None:
        st.session_state.pop(_HOLDING, None)

    with st.container(border=True):
        text.notice("The uploads are removed. This saved work still holds their rows.", "warning")
        for holder in holding:
            text.caption(f"{holder.kind.capitalize()}: {holder.title}")
        with st.container(horizontal=True):
            st.button("Remove it too", on_click=text.reporting(remove))
            st.button("Keep it", on_click=keep)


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
