"""Choosing among the named sources of evidence."""

from pathlib import Path

import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.evidence.table import DEFAULT_EVIDENCE, FOR_CHECKS, sources_to_search
from itiviz.evidence.wikipedia import contact
from itiviz.ui.shared import text, view, visitor, widgets

ChosenEvidence = tuple[str | Path, ...]


def picker(*, has_documents: bool) -> tuple[str, ...]:
    """The named sources that are in use."""
    state = view.current()
    if has_documents:
        _switch_off_defaults()
    is_private = _is_private(state.question.strip(), has_documents)
    names = sources_to_search(state.evidence, has_own=is_private)
    shown = tuple(str(name) for name in names if name in FOR_CHECKS)
    if is_private or state.evidence is not None:
        # From now on the link says so too. Neither removing the documents nor opening the link
        # without them can then send the question to Wikipedia.
        state.evidence = shown

    def choose(chosen: tuple[str, ...]) -> None:
        left_on = _defaults_left_on()
        if state.evidence is None:
            left_on.update(DEFAULT_EVIDENCE)
        left_on.intersection_update(chosen)
        state.evidence = chosen

    st.pills(
        "Evidence",
        selection_mode="multi",
        format_func=lambda name: FOR_CHECKS[name].title,
        help=text.explained({each.title: each.about for each in FOR_CHECKS.values()}),
        **widgets.some_of("evidence", FOR_CHECKS, shown, edit=choose),
    )
    return shown


def _is_private(question: str, has_documents: bool) -> bool:
    """A question that has been put to the visitor's own documents stays private without them."""
    private = visitor.kept("questions put to own documents", set[str]())
    if has_documents and question:
        private.add(fingerprint(question))
    return has_documents or fingerprint(question) in private


def _defaults_left_on() -> set[str]:
    """Those that the visitor never chose, but left on while switching another source."""
    return visitor.kept("default sources left on", set[str]())


def _switch_off_defaults() -> None:
    state, left_on = view.current(), _defaults_left_on()
    if state.evidence is not None:
        state.evidence = tuple(name for name in state.evidence if name not in left_on)
    left_on.clear()


def titles(sources: ChosenEvidence) -> str:
    names = [FOR_CHECKS[str(s)].title if s in FOR_CHECKS else Path(s).name for s in sources]
    return ", ".join(names)


def summary(sources: ChosenEvidence) -> None:
    """What is searched, and whether a question's words go to Wikipedia."""
    if not sources:
        text.notice("No evidence is in use. Choose some above.", "warning")
    elif "wikipedia" in sources:
        text.caption(f"In use: {titles(sources)}. A question's words are sent to Wikipedia.")
    else:
        text.caption(f"In use: {titles(sources)}. Nothing is sent to Wikipedia.")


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
