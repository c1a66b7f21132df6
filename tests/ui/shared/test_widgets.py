"""Which of the values that a browser reports count as edits."""

from types import SimpleNamespace

import pytest

from itiviz.ui.shared import widgets
from itiviz.ui.shared.widgets import Binding


@pytest.fixture
def report(monkeypatch):
    """Hands a widget's value to its callback, as Streamlit does before a run."""
    session_state = {}
    monkeypatch.setattr(widgets, "st", SimpleNamespace(session_state=session_state))

    def send(arguments, value):
        session_state[arguments["key"]] = value
        arguments["on_change"]()

    return send


def test_a_replaced_widget_counts_only_if_the_user_has_changed_it(report):
    edits = []
    replaced = Binding("k", 1, edits.append).for_input()
    assert Binding("k", 2, edits.append).for_input()["key"] != replaced["key"]
    report(replaced, 1)
    assert edits == []
    report(replaced, 3)
    assert edits == [3]


def test_an_edit_can_be_taken_back_before_the_page_is_redrawn(report):
    edits = []
    widget = Binding("k", 1, edits.append).for_input()
    report(widget, 2)
    report(widget, 1)
    assert edits == [2, 1]
