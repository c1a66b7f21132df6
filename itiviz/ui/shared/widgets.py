"""Binds Streamlit widgets to values, so that a value changes only when the user changes it.

    st.slider("α", -5.0, 5.0, **bind(view.current().steering, "alpha").for_input())

The usual way, setting `st.session_state[key]`, is not safe. Streamlit sends such a value only once.
A browser that misses that run starts the widget at its default, and sends that back as an edit.
So here the value is always passed as the widget's default. When code changes the value, the widget
gets a new key, which makes Streamlit create it afresh.

The *view* in the example is the dataclass that holds all of a visitor's choices.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

import streamlit as st

from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data import uploads
from itiviz.ui.shared import permissions, text, url

OnEdit = Callable[[Any], None]


class _DrawnWidget(NamedTuple):
    """A widget as the browser last had it."""

    key: str
    value: object
    options: object


@dataclass(frozen=True)
class Binding:
    """The value that a widget shows, and the function that receives the user's edits.

    `name` must be unique on the page. Each `for_…` method returns a widget's keyword arguments.
    """

    name: str
    value: Any
    on_edit: OnEdit

    def for_input(self) -> dict[str, Any]:
        """For a widget that takes a `value`: a slider, checkbox, text box or number box."""
        arguments = _key_and_callback(self.name, self.value, self.on_edit)
        return {**arguments, "value": self.value}

    def for_select(self, labels: Mapping[Any, str]) -> dict[str, Any]:
        """For a selectbox or radio. It is empty if the value is not a key of `labels`.

        Options that this visitor may not choose are left out.
        """
        labels = unique_labels(permissions.current().filter_options(self.name, labels))
        options = list(labels)
        is_listed = self.value in labels

        def on_edit(selected: object) -> None:
            if selected is not None:
                self.on_edit(selected)

        shown = self.value if is_listed else None
        return {
            **_key_and_callback(self.name, shown, on_edit, labels),
            "options": options,
            "index": options.index(self.value) if is_listed else None,
            "format_func": lambda option: labels.get(option, option),
        }

    def for_combobox(
        self,
        suggestions: Iterable[str],
        empty_label: str = "",
        descriptions: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """For a selectbox into which a model's name or a path can also be typed.

        With an `empty_label`, the first option has that label and stands for the empty string. A
        suggestion that is a key of `descriptions` is followed by its description.
        """
        options = [*suggestions, self.value]
        if empty_label:
            options.insert(0, "")
        labels = {option: uploads.short_name(option) or empty_label for option in options}
        for option, description in (descriptions or {}).items():
            labels[option] += f": {description}"
        can_type = permissions.current().can_configure  # Visitors to a public demo cannot.
        return {**self.for_select(labels), "accept_new_options": can_type}

    def for_multiselect(self, options: Iterable[str]) -> dict[str, Any]:
        """For a multiselect or pills. A selected value that is not an option is added as one."""
        all_options = list(dict.fromkeys([*options, *self.value]))
        arguments = _key_and_callback(self.name, self.value, self.on_edit, all_options)
        return {**arguments, "options": all_options, "default": list(self.value)}


def bind(
    record: object, field: str, *, shown: object = None, on_edit: OnEdit | None = None
) -> Binding:
    """Bind a widget to a field of a dataclass, which is usually part of the view.

    Args:
        record: The dataclass.
        field: The field's name.
        shown: What to show in place of the field's value, such as the default that None means.
        on_edit: What to do with an edit, in place of assigning it to the field.
    """

    def assign(value: object) -> None:
        setattr(record, field, value)

    value = getattr(record, field) if shown is None else shown
    # The widget is named after the field's URL parameter, by which permissions restrict options.
    return Binding(url.parameter_name(record, field), value, on_edit or assign)


def _key_and_callback(
    name: str, value: object, on_edit: OnEdit, options: object = None
) -> dict[str, Any]:
    """Return a widget's `key` and `on_change`. The key is new if the widget is out of date."""
    drawn_widgets: dict[str, _DrawnWidget] = st.session_state.setdefault("widgets", {})
    value = _normalise(value)
    previous = drawn_widgets.get(name, _DrawnWidget(name, value, options))
    value_in_browser = _normalise(st.session_state.get(previous.key, value))
    # The old widget will do if it was drawn with this value and these options, and still shows
    # them.
    is_current = previous.value == value == value_in_browser and previous.options == options
    key = previous.key if is_current else f"{name} {uuid4()}"
    drawn_widgets[name] = _DrawnWidget(key, value, options)

    def on_change() -> None:
        edited = _normalise(st.session_state[key])
        latest = drawn_widgets[name]
        # A browser that is behind still reports a widget that has been replaced, and Streamlit
        # takes that for an edit. It would undo whatever had replaced the widget.
        if edited == (latest.value if latest.key == key else value):
            return
        drawn_widgets[name] = _DrawnWidget(key, edited, options)
        on_edit(edited)

    return {"key": key, "on_change": on_change}


def _normalise(value: object) -> object:
    """Make a widget's value comparable with a field's. Sliders report values like 1e-16 for 0."""
    if isinstance(value, float):
        return round(value, 6) + 0.0  # Adding zero turns -0.0 into 0.0.
    if isinstance(value, list):
        return tuple(value)
    return value


def unique_labels(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Append its key to each repeated label, because the browser sends back only the label."""
    counts = Counter(labels.values())
    unique = {}
    for key, label in labels.items():
        unique[key] = encodable(label if counts[label] == 1 else f"{label} · {key}")
    return unique


def button_row(
    label: str,
    binding: Binding,
    labels: dict[str, str],
    help: str | None = None,
    *,
    show_label: bool = True,
) -> None:
    """Draw one button for each value in `labels` that this visitor may choose.

    If the visitor's permissions leave nothing to choose between, nothing is drawn.
    """
    allowed = permissions.current().filter_options(binding.name, labels)
    if len(allowed) == 1 and len(labels) > 1:
        return
    arguments = binding.for_select(allowed)
    del arguments["index"]  # This widget takes a `default` instead.
    st.segmented_control(
        label,
        default=binding.value if binding.value in allowed else None,
        required=True,
        help=help,
        label_visibility="visible" if show_label else "collapsed",
        **arguments,
    )


def saved_item_box(
    label: str, binding: Binding, labels: Mapping[str, str], *, noun: str, help: str | None = None
) -> str | None:
    """Draw a selectbox of saved work, such as benchmark results, and return the chosen id.

    If that id is no longer saved, this warns and returns None. It never substitutes another.
    """
    st.selectbox(label, help=help, placeholder="Choose another", **binding.for_select(labels))
    chosen_id: str = binding.value
    if chosen_id in labels:
        return chosen_id
    message = f"The {noun} that was chosen is not saved here. It may have been removed."
    text.notice(message, "warning")
    return None


def sample_size_box(label: str, binding: Binding, *, minimum: int, help: str) -> bool:
    """Draw a box for a whole number, or for None, which means all. Return whether it holds one.

    It is a text box, because a number box with a default cannot be emptied. What is refused stays
    in the box, with the reason under it, and does not reach `binding`.
    """
    refused_key = f"refused {binding.name}"

    def on_edit(typed: str) -> None:
        try:
            size = _parse_sample_size(label, typed, minimum)
        except ItivizError:
            st.session_state[refused_key] = typed
            return
        st.session_state.pop(refused_key, None)
        binding.on_edit(size)

    shown = st.session_state.get(refused_key, str(binding.value or ""))
    as_text = Binding(binding.name, shown, on_edit)
    with st.container():
        st.text_input(label, placeholder="All", help=help, **as_text.for_input())
        try:
            _parse_sample_size(label, shown, minimum)
        except ItivizError as error:
            text.notice(str(error), "error")
            return False
    return True


def _parse_sample_size(label: str, typed: str, minimum: int) -> int | None:
    digits = re.sub(r"[\s,]", "", typed)  # "1,000" and "1 000" become "1000".
    if not digits:
        return None
    if not re.fullmatch(r"\d{1,9}", digits):
        raise ItivizError(f"{label}: give a whole number, or nothing for all.")
    limits.check_range(label, int(digits), minimum, limits.ROWS)
    return int(digits)
