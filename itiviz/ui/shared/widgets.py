"""Tying widgets to the view, so that a value changes only when the user changes it.

Streamlit sends a value that the server sets only once. A browser that misses that run starts the
widget at its default, and sends that back as an edit. So here the value always is the default,
and a change from elsewhere makes a new widget. `shown` stands in for a field's own value.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any
from uuid import uuid4

import streamlit as st

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data import uploads
from itiviz.ui.shared import demo, text, view

Edit = Callable[[Any], None]


def _tied(name: str, value: object, edit: Edit, variant: object = None) -> dict[str, Any]:
    had: dict[str, tuple[str, object, object]] = st.session_state.setdefault("widgets", {})
    key, *before = had.get(name, (name, value := _tidy(value), variant))
    if before != [value, variant] or _tidy(st.session_state.get(key, value)) != value:
        key = f"{name} {uuid4()}"
    had[name] = key, value, variant

    def edited() -> None:
        had[name] = key, (new := _tidy(st.session_state[key])), variant
        edit(new)

    return {"key": key, "on_change": edited}


def _tidy(value: object) -> object:
    """Sliders report values like 1e-16 for zero."""
    if isinstance(value, float):
        return round(value, 6) + 0.0
    return tuple(value) if isinstance(value, list) else value


def _field(name: str, shown: object, edit: Edit | None, of: object) -> tuple[Any, Edit]:
    owner = of or view.current()
    return getattr(owner, name) if shown is None else shown, edit or partial(setattr, owner, name)


def bound(
    name: str, shown: object = None, *, edit: Edit | None = None, of: object = None
) -> dict[str, Any]:
    """Arguments for a widget that takes a `value`."""
    value, edit = _field(name, shown, edit, of)
    return {**_tied(name, value, edit), "value": value}


def one_of(
    name: str,
    titles: Mapping[Any, str],
    shown: object = None,
    *,
    edit: Edit | None = None,
    of: object = None,
) -> dict[str, Any]:
    """For a selectbox or radio. It shows nothing where the value is not among the `titles`."""
    (value, edit), labels = _field(name, shown, edit, of), distinct(titles)
    index = list(labels).index(value) if value in labels else None
    tied = _tied(
        name,
        None if index is None else value,
        lambda new: None if new is None else edit(new),
        labels,
    )
    return {
        **tied,
        "options": list(labels),
        "index": index,
        "format_func": lambda k: labels.get(k, k),
    }


def any_of(
    name: str, options: Iterable[str], blank: str = "", *, of: object = None
) -> dict[str, Any]:
    """For a selectbox that also takes what is typed. The title `blank` is an empty field."""
    value = getattr(of or view.current(), name)
    titles = {
        each: uploads.short_name(each) or blank for each in (*[""] * bool(blank), *options, value)
    }
    return {**one_of(name, titles, of=of), "accept_new_options": not demo.on()}


def some_of(
    name: str, options: Iterable[str], shown: object = None, *, edit: Edit | None = None
) -> dict[str, Any]:
    """For a multiselect or pills. A value that is not among the options is kept as one."""
    value, edit = _field(name, shown, edit, None)
    options = list(dict.fromkeys((*options, *value)))
    return {**_tied(name, value, edit, options), "options": options, "default": list(value)}


def distinct(titles: Mapping[Any, str]) -> dict[Any, str]:
    """The browser sends back a label and not its id, so equal titles are told apart."""
    counts = Counter(titles.values())
    return {k: encodable(t if counts[t] == 1 else f"{t} · {k}") for k, t in titles.items()}


def saved(
    label: str,
    name: str,
    titles: Mapping[str, str],
    default: str,
    noun: str,
    help: str | None = None,
    edit: Edit | None = None,
) -> str | None:
    """A selectbox of saved things, by id. One that is missing is said to be, and not replaced."""
    state = view.current()
    setattr(state, name, chosen := getattr(state, name) or default)
    st.selectbox(label, help=help, placeholder="Choose another", **one_of(name, titles, edit=edit))
    if chosen not in titles:
        text.notice(
            f"The {noun} that was chosen is not saved here. It may have been removed.", "warning"
        )
    return chosen if chosen in titles else None


def choice(
    label: str,
    name: str,
    options: dict[str, str],
    help: str | None = None,
    *,
    labelled: bool = True,
    shown: str | None = None,
) -> None:
    """A row of buttons for a field with few values. `options` maps each to its label."""
    tied = one_of(name, offered := demo.offered(name, options), shown)
    index = tied.pop("index")
    st.segmented_control(
        label,
        default=None if index is None else list(offered)[index],
        required=True,
        help=help,
        label_visibility="visible" if labelled else "collapsed",
        **tied,
    )


def sample_size(label: str, name: str, least: int, help: str, of: object = None) -> None:
    """A number or nothing. A number box with a default could not be emptied."""
    owner = of or view.current()

    def edit(typed: str) -> None:
        if (digits := re.sub(r"[\s,]", "", typed)) and not re.fullmatch(r"\d{1,9}", digits):
            raise ItivizError(f"{label}: give a whole number, or nothing for all.")
        limits.check_range(label, int(digits or least), least, limits.ROWS)
        setattr(owner, name, int(digits) if digits else None)

    tied = bound(name, str(getattr(owner, name) or ""), edit=edit)
    tied["on_change"] = text.reporting(tied["on_change"])
    st.text_input(label, placeholder="All", help=help, **tied)
