"""The home page's “This machine” section: disk use, the device, and the models in memory.

The visitor can free disk space here. Removing an upload leaves its rows in any saved study (a model
probed on a data set) or benchmark run that was made from it. Each of those is a `Holder`, and the
page then offers to remove them too.
"""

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
from itiviz.ui.shared import open_study, permissions, text, visitor

# A `session_state` key: the saved work that still has rows of uploads that were just removed.
_DEPENDENT_WORK = "holding removed uploads"


class _Removable(NamedTuple):
    """Something in the cache that no saved study or result needs."""

    name: str
    size_in_bytes: int
    remove: Callable[[], None]


def show() -> None:
    """Draw the section. It comes last on the page, because naming the device waits for torch."""
    if not permissions.current().can_see_server_details:
        return
    with st.expander("This machine: disk space, and the models in memory"):
        _show_storage()
        _offer_to_remove_dependent_work()
        _show_device_and_models()


def _show_storage() -> None:
    usage = budget.describe(budget.spent(), settings.cache_limit())
    removable = [item for item in _removable_items() if item.size_in_bytes]
    with st.container(horizontal=True, vertical_alignment="center"):
        text.caption(f"Stored in {settings.cache_dir()}. {usage}")
        if not removable:
            return
        # The key changes when a question appears below, which closes the popover over it.
        with st.popover("Free some disk", key=f"freeing {_DEPENDENT_WORK in st.session_state}"):
            st.caption("Saved studies and results need none of these.")
            for item in removable:
                label = f"Remove {item.name} ({limits.size_text(item.size_in_bytes)})"
                st.button(label, on_click=text.showing_errors(item.remove))


def _removable_items() -> list[_Removable]:
    # While a study is being built, its unfinished files are in use.
    unfinished_size = 0 if jobs.running(open_study.BUILD_SLOT) else saved.leftover_size()
    items = [_Removable("unfinished builds", unfinished_size, saved.remove_leftovers)]
    # The extras are the cache's other folders. Uploads are listed below, split by their owner.
    for name, size in extras.sizes().items():
        if name != "uploads":
            items.append(_Removable(extras.title(name), size, partial(extras.remove, name)))
    own_folders = removal.uploads_of(visitor.identity())
    other_folders = [folder for folder in uploads.folders() if folder not in own_folders]
    items.append(_removable_uploads("uploaded files", own_folders))
    items.append(_removable_uploads("other visitors' uploads", other_folders))
    return items


def _removable_uploads(name: str, folders: list[Path]) -> _Removable:
    def remove() -> None:
        dependent_work = removal.remove_uploads(folders)
        if dependent_work:
            st.session_state[_DEPENDENT_WORK] = dependent_work

    size = sum(store.folder_size(folder) for folder in folders)
    return _Removable(name, size, remove)


def _offer_to_remove_dependent_work() -> None:
    """List the studies and runs that still have rows of the removed uploads, and ask about them."""
    dependent_work: list[Holder] = st.session_state.get(_DEPENDENT_WORK, [])
    if not dependent_work:
        return

    def dismiss() -> None:
        st.session_state.pop(_DEPENDENT_WORK, None)

    def remove() -> None:
        for item in dependent_work:
            item.remove()
        dismiss()

    with st.container(border=True):
        text.notice("The uploads are removed. This saved work still holds their rows.", "warning")
        for item in dependent_work:
            text.caption(f"{item.kind.capitalize()}: {item.title}")
        with st.container(horizontal=True):
            st.button("Remove it too", on_click=text.showing_errors(remove))
            st.button("Keep it", on_click=dismiss)


def _show_device_and_models() -> None:
    from itiviz.models.device import describe  # Late, because it imports torch.

    text.caption(describe())
    # The pool holds the models that are in memory. A model's `handle` identifies it there.
    models = pool.loaded()
    if not models:
        st.caption("No model is in memory. Each is loaded on its first use.")
    for model in models:
        with st.container(horizontal=True, border=True, vertical_alignment="center"):
            details = f"{limits.size_text(model.size)} {model.note}".strip()
            st.html(f"{text.strong(model.handle.ref.short_name)} {text.small(details)}")
            key = f"unload {model.handle}"
            st.button("Unload", key=key, on_click=pool.unload, args=(model.handle,))
