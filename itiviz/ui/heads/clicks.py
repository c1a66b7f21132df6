"""Applies what the visitor does in the head explorer to the view, which holds their choices.

Streamlit drops an event that arrives while it restarts the page for the one before. So the browser
numbers its clicks, and keeps sending each until the page reports that number as applied. A click is
`[number, kind, value]`, and a head is given as layer × heads per layer + head.
"""

import threading
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, get_args

import streamlit as st

from itiviz.probing.analysis.projections import shown_rows
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.maps import Measure
from itiviz.ui.shared import view
from itiviz.ui.shared.view import View


@dataclass
class ClickLog:
    """The number of the last click that was applied. An old and a new run can overlap briefly."""

    applied: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def apply(self, clicks: object, study: Study, state: View) -> None:
        """Apply each click that is new, in order. Anything malformed is ignored."""
        if not isinstance(clicks, list):
            return
        with self.lock:
            for click in clicks:
                match click:
                    case [int(number), str(kind), value] if number > self.applied:
                        _apply(kind, value, study, state)
                        self.applied = number


def current_log() -> ClickLog:
    log: ClickLog = st.session_state.setdefault("explorer clicks", ClickLog())
    return log


def apply_new(clicks: object, study: Study) -> None:
    current_log().apply(clicks, study, view.current())


def is_among(value: object, allowed: Container[object]) -> bool:
    """Return whether a value from the browser is one of those allowed."""
    return type(value) in (int, str) and value in allowed


def _apply(kind: str, value: Any, study: Study, state: View) -> None:
    if kind in ("head", "typed head") and is_among(value, range(study.accuracy.size)):
        name = str(Head(*divmod(value, study.accuracy.shape[1])))
        state.heads.head = name
        if kind == "head" and state.steering.heads == "picked":
            state.steering.picked = _toggled(state.steering.picked, name)
    elif kind == "show" and is_among(value, get_args(Measure)):
        state.heads.measure = value
    elif kind == "row":  # A point, whose text goes to the boxes for the visitor's own.
        rows = shown_rows(study)
        if is_among(value, range(len(rows))):
            row = study.dataset.rows[rows[value]]
            state.heads.own_question = row.question
            state.heads.own_text = row.answer


def _toggled(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    if name in names:
        return tuple(other for other in names if other != name)
    return (*names, name)
