"""Choosing among the named sources of evidence."""

from pathlib import Path

import streamlit as st

from itiviz.core import settings
from itiviz.evidence.table import FOR_CHECKS
from itiviz.evidence.wikipedia import contact
from itiviz.ui.shared import text, view, widgets

ChosenEvidence = tuple[str | Path, ...]


def picker() -> tuple[str, ...]:
    state = view.current()
    state.evidence = tuple(name for name in state.evidence if name in FOR_CHECKS)
    st.pills(
        "Evidence",
        selection_mode="multi",
        format_func=lambda name: FOR_CHECKS[name].title,
        help=text.explained({each.title: each.about for each in FOR_CHECKS.values()}),
        **widgets.some_of("evidence", FOR_CHECKS),
    )
    return state.evidence


def contact_box() -> None:
    if settings.contact() or not settings.wikipedia_url():
        return
    saved = contact.contact()
    label = "Wikipedia has your contact" if saved else "Wikipedia allows two questions a minute"
    with st.popover(label, type="tertiary", icon=":material/speed:"):
        st.caption(
            f"Wikipedia answers {contact.ANONYMOUS_LIMIT} requests a minute from a program that "
            f"names no contact, and {contact.IDENTIFIED_LIMIT} from one that does. A question "
            "takes up to four, and waits its turn. The contact is sent with every request from "
            "this machine. Setting `ITIVIZ_CONTACT` does the same."
        )
        tied = widgets.bound("contact", saved, edit=contact.save_contact)
        tied["on_change"] = text.reporting(tied["on_change"])
        st.text_input("Your email or web address", **tied)
