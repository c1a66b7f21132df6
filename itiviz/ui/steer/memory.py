"""A tab's recent answers and their scores, so that nothing is written or read twice.

A `Steering` pushes K attention heads with a strength α. `Decoding` holds the prompt and sampling
settings, a `Continuation` is a generated answer, and a `Score` is the confidence in one.
"""

from collections.abc import Hashable
from typing import Any

import streamlit as st

from itiviz.confidence.probe import ConfidenceProbe
from itiviz.confidence.scores import Score
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.measures.measurements import shift_key
from itiviz.steering.shifts import Steering

AnswerKey = tuple[object, str, Decoding]

_MAX_REMEMBERED = 200


def answer_key(question: str, decoding: Decoding, steering: Steering) -> AnswerKey:
    """Return everything that an answer depends on.

    `shift_key` is equal for any two steerings that add the same vectors to the same model.
    """
    gate = steering.active_gate  # It decides whether the answer opens by objecting.
    return (shift_key(steering), gate.key if gate else None), question, decoding


def answer(key: AnswerKey) -> Continuation | None:
    return _recent("answers").get(key)


def remember_answer(key: AnswerKey, continuation: Continuation) -> None:
    _remember("answers", key, continuation)


def score(probe: ConfidenceProbe, question: str, draft: str, decoding: Decoding) -> Score | None:
    return _recent("scores").get((probe.key, question, draft, decoding))


def remember_score(probe: ConfidenceProbe, decoding: Decoding, found: Score) -> None:
    _remember("scores", (probe.key, found.question, found.draft, decoding), found)


def _recent(name: str) -> dict[Hashable, Any]:
    """Return one of this tab's two memories, with its oldest entry first."""
    recent: dict[Hashable, Any] = st.session_state.setdefault(name, {})
    return recent


def _remember(name: str, key: Hashable, value: object) -> None:
    recent = _recent(name)
    recent.pop(key, None)  # So that it moves to the end.
    recent[key] = value
    for old_key in list(recent)[:-_MAX_REMEMBERED]:
        recent.pop(old_key, None)
