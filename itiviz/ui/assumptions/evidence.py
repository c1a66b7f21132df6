"""The buttons that choose the named sources of evidence, such as Wikipedia.

Searching Wikipedia sends it a question's words, and a question about the visitor's own documents
may be private. So the default sources are switched off as soon as the visitor has a document, and
stay off after the last one is removed. Only the visitor's own click switches them on again.

The evidence is what a question's assumptions are checked against. `FOR_CHECKS` has the named
sources. The visitor's choice is `view.current().question.evidence`, which the page's link carries
too. It is None until they choose, and None means the defaults.
"""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from itiviz.core import settings
from itiviz.evidence.table import DEFAULT_EVIDENCE, FOR_CHECKS, sources_to_search
from itiviz.evidence.wikipedia import contact
from itiviz.ui.shared import permissions, text, view, visitor
from itiviz.ui.shared.widgets import Binding, bind

ChosenEvidence = tuple[str | Path, ...]
"""The names of sources, and the paths of the visitor's documents."""

# For a source whose own title says too little: its button's label, and its name in a sentence.
_BUTTON_LABELS = {"library": "Sample library", "generated": "The model's memory"}
_DESCRIPTIONS = {
    "library": "the sample library (about 150 model-written notes, for trying this out)",
    "generated": "what the model recalls, right or wrong",
}


def source_buttons(*, has_documents: bool) -> tuple[str, ...]:
    """Draw a button for each named source, and return the names of those in use."""
    state = view.current().question
    if has_documents:
        _switch_off_defaults()
    is_private = _has_had_documents(has_documents)
    names = sources_to_search(state.evidence, has_own=is_private)
    in_use = tuple(str(name) for name in names if name in FOR_CHECKS)
    if is_private or state.evidence is not None:
        # From now on the link says so too. Neither removing the documents nor opening the link
        # without them can then send the question to Wikipedia.
        state.evidence = in_use

    def choose(chosen: tuple[str, ...]) -> None:
        """Apply a click, and note which sources are still on only because they are defaults."""
        left_on = _defaults_left_on()
        if state.evidence is None:
            left_on.update(DEFAULT_EVIDENCE)
        left_on.intersection_update(chosen)
        state.evidence = chosen

    st.markdown("Check against", width="content")
    st.pills(
        "Evidence",
        selection_mode="multi",
        format_func=lambda name: _BUTTON_LABELS.get(name, FOR_CHECKS[name].title),
        label_visibility="collapsed",
        # The buttons display `in_use`, and a click calls `choose`.
        **bind(state, "evidence", shown=in_use, on_edit=choose).for_multiselect(FOR_CHECKS),
    )
    return in_use


@dataclass
class _Past:
    """A flag that is kept for each browser, across reloads."""

    had_documents: bool = False


def _has_had_documents(has_documents: bool) -> bool:
    """Return whether the visitor has documents, or has had some since the app started."""
    past = visitor.setdefault("past documents", _Past())
    if has_documents:
        past.had_documents = True
    return past.had_documents


def _defaults_left_on() -> set[str]:
    """Return the sources that the visitor never chose, but left on while switching another."""
    return visitor.setdefault("default sources left on", set[str]())


def _switch_off_defaults() -> None:
    """Drop the sources that are on only because they are defaults."""
    state = view.current().question
    left_on = _defaults_left_on()
    if state.evidence is not None:
        state.evidence = tuple(name for name in state.evidence if name not in left_on)
    left_on.clear()


def titles(sources: ChosenEvidence) -> str:
    """Return the sources' descriptions and the documents' file names, with commas between them."""
    names = []
    for source in sources:
        if source in FOR_CHECKS:
            names.append(_DESCRIPTIONS.get(str(source), FOR_CHECKS[str(source)].title))
        else:
            names.append(Path(source).name)
    return ", ".join(names)


def show_summary(sources: ChosenEvidence) -> None:
    """Say what is searched, and whether a question's words go to Wikipedia."""
    if not sources:
        text.notice("No evidence is in use. Choose some above.", "warning")
    elif "wikipedia" in sources and not settings.wikipedia_url():
        others = titles(tuple(source for source in sources if source != "wikipedia")) or "nothing"
        text.caption(f"In use: {others}. Wikipedia is switched off on this machine.")
    elif "wikipedia" in sources:
        text.caption(f"In use: {titles(sources)}. A question's words are sent to Wikipedia.")
    else:
        text.caption(f"In use: {titles(sources)}. Nothing is sent to Wikipedia.")


def contact_box() -> None:
    """Draw a popover that asks for a contact address, which raises Wikipedia's rate limit."""
    if not permissions.current().can_configure:
        return
    if settings.contact() or not settings.wikipedia_url():
        return
    saved = contact.contact()
    label = "Wikipedia has your contact" if saved else "Speed up Wikipedia"
    with st.popover(label, type="tertiary", icon=":material/speed:"):
        st.caption(
            f"Wikipedia answers {contact.ANONYMOUS_LIMIT} requests a minute from a program that "
            f"names no contact, and {contact.IDENTIFIED_LIMIT} from one that does. A question "
            "takes up to four, so without a contact two questions fit in a minute. The contact is "
            "sent with every request from this machine. Setting `ITIVIZ_CONTACT` does the same."
        )
        binding = Binding("contact", saved, text.showing_errors(contact.save_contact))
        st.text_input("Your email or web address", **binding.for_input())
