"""Removing an uploaded document or list of questions.

The app can check a whole list of questions for false assumptions against the visitor's documents,
and saves the results. Such a *saved check* holds text from the list and from the documents, so it
is deleted with either. The visitor is told so before that happens.
"""

from collections.abc import Callable

import streamlit as st

from itiviz.backend import removal
from itiviz.data.uploads import Upload
from itiviz.ui.shared import text


def warn_of_saved_checks(upload: Upload) -> None:
    """Say how many saved checks would be deleted with this upload, if any would."""
    n_checks = removal.count_checks_using(upload)
    if n_checks:
        checks = "1 saved check" if n_checks == 1 else f"{n_checks} saved checks"
        message = f"This also deletes {checks} of a file. Download any results that you need first."
        text.notice(message, "warning")


def remove_button(upload: Upload, remove: Callable[[], None]) -> None:
    """Draw a button that calls `remove`. It asks first if saved checks would be deleted too."""
    key = f"remove {upload.key}"
    on_click = text.showing_errors(remove)
    if not removal.count_checks_using(upload):
        st.button("Remove", key=key, type="tertiary", on_click=on_click)
        return
    with st.popover("Remove", type="tertiary", key=f"confirm {key}"):
        warn_of_saved_checks(upload)
        st.button("Remove it and its checks", key=key, on_click=on_click)
