"""Copies the view (a visitor's choices, in `view.py`) to and from the URL's query parameters.

Each field of the view is one parameter, and a field at its default is left out. A page calls `read`
before it draws anything and `write` after the view has changed.

The view is a dataclass of small dataclasses, its *records*. A field's annotation may rename its
parameter and bound its value, as in `Annotated[int, Range(1, 10), Url("top")]`. One field has no
fixed default: the `direction` along which attention heads are pushed. If a link names none, its
other parameters decide, as `implied_direction`.
"""

from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import encodable
from itiviz.ui import streamlit_internals
from itiviz.ui.shared import permissions, view
from itiviz.ui.shared.view import View
from itiviz.ui.shared.views.annotations import Range, Url

# These are left out of a link when they are too long for one.
_FREE_TEXT_PARAMETERS = ("question", "system", "telling", "reply", "own_question", "own_text")


@dataclass(frozen=True)
class Parameter:
    """One URL parameter. Its value is `view.<record>.<field>`."""

    name: str
    record: str
    field: str
    value_type: Any
    default: object
    range: Range | None

    def get(self, state: View) -> object:
        return getattr(getattr(state, self.record), self.field)

    def set(self, state: View, value: object) -> None:
        setattr(getattr(state, self.record), self.field, value)

    def parse(self, text: str) -> object:
        """Convert the parameter's text to a value. Raises ValueError if it is not a valid one."""
        if self.range is not None:
            is_float = self.value_type in (float, float | None)
            number = float(text) if is_float else int(text)
            if not self.range.low <= number <= self.range.high:
                raise ValueError(text)
            return number
        if self.value_type is bool:
            return text.lower() == "true"
        if self.value_type in (tuple[str, ...], tuple[str, ...] | None):
            items = [item for item in text.split(",") if item]
            return tuple(dict.fromkeys(items))  # Without repeats, in order.
        if get_origin(self.value_type) is Literal and text not in get_args(self.value_type):
            raise ValueError(text)
        return text


@cache
def parameters() -> dict[str, Parameter]:
    """Return every URL parameter that the pages understand, by name."""
    by_name = {}
    default_view = View()
    for record in fields(View):
        for field in fields(getattr(default_view, record.name)):
            value_type: Any = field.type
            annotations = []
            if get_origin(value_type) is Annotated:
                value_type, *annotations = get_args(value_type)
            name = next((item.name for item in annotations if isinstance(item, Url)), field.name)
            bounds = next((item for item in annotations if isinstance(item, Range)), None)
            by_name[name] = Parameter(
                name, record.name, field.name, value_type, field.default, bounds
            )
    return by_name


def parameter_name(record: object, field: str) -> str:
    """Return the URL parameter of a record's field, or the field's own name if it has none."""
    field_type = type(record).__annotations__[field]
    for annotation in get_args(field_type):
        if isinstance(annotation, Url):
            return annotation.name
    return field


def from_query(query: dict[str, str]) -> View:
    """Return the view that a link describes. A value that makes no sense leaves the default."""
    query = permissions.current().filter_query(query)
    state = View()
    for name, parameter in parameters().items():
        if name in query:
            with suppress(ValueError):
                parameter.set(state, parameter.parse(query[name]))
    # The two are equal only if the link has a direction and it was accepted above.
    names_valid_direction = query.get("direction") == state.steering.direction
    if not names_valid_direction:
        state.steering.direction = state.implied_direction
    return state


def to_query(state: View) -> dict[str, str]:
    """Return the query parameters of a link to this view."""
    query = {}
    for name, parameter in parameters().items():
        value = parameter.get(state)
        default = state.implied_direction if name == "direction" else parameter.default
        if value == default:
            continue
        text = ",".join(value) if isinstance(value, tuple) else str(value)
        if name in _FREE_TEXT_PARAMETERS and len(text) > limits.QUESTION_CHARACTERS:
            continue
        query[name] = encodable(text)
    return permissions.current().filter_query(query)


def current_query() -> dict[str, str]:
    return to_query(view.current())


def read() -> None:
    """Replace the view with the URL's on arrival, and after Back or Forward.

    The browser's URL lags behind the view. At any other time, a URL that this tab has had before is
    therefore out of date, and is ignored.
    """
    query = st.query_params.to_dict()
    if query:
        # `fingerprint` is a hash of the query's content.
        is_new = fingerprint(query) not in _seen_queries()
        _seen_queries().add(fingerprint(query))
        if is_new or streamlit_internals.is_history_navigation():
            view.set_current(from_query(query))
    _restrict_to_permitted(view.current())


def write() -> None:
    """Put the view in the browser's address bar."""
    query = current_query()
    _seen_queries().add(fingerprint(query))
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)


def _seen_queries() -> set[str]:
    """Return the hashes of the URLs that this tab has had."""
    seen: set[str] = st.session_state.setdefault("urls", set())
    return seen


def _restrict_to_permitted(state: View) -> None:
    """Replace the values that this visitor may not choose.

    This happens on every run, because a widget's value comes from the visitor just as the URL does.
    """
    allowed = permissions.current()
    for name, choices in allowed.choices.items():
        parameter = parameters()[name]
        if parameter.get(state) not in choices:
            parameter.set(state, choices[0])
    evidence = state.question.evidence  # The sources that a question is checked against.
    if evidence is not None and allowed.evidence_sources is not None:
        state.question.evidence = tuple(
            name for name in evidence if name in allowed.evidence_sources
        )
    state.steer_page.max_tokens = min(state.steer_page.max_tokens, allowed.max_answer_tokens)
