"""The combined method's ruling: evidence where it settles a question, and otherwise the heads."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from itiviz.assumptions.breakdown import Breakdown, PremiseScore, Ruling
from itiviz.assumptions.case import Case
from itiviz.assumptions.methods.atomic import atomic

WEIGHTS = Path(__file__).with_suffix(".json")
CLOSE = 0.6


def combined(case: Case) -> Iterator[Breakdown]:
    assert case.reading
    for state in atomic(case):
        yield state
    yield replace(state, ruling=ruling(state, case.reading))


def is_settled(state: Breakdown) -> bool:
    """Support counts only from evidence close to the question. Loosely related text often
    supports the true half of a flawed question and passes over the rest.
    """
    return state.any_false or (state.is_supported and state.relevance >= CLOSE)


def weighed(p_false: float, ratio: float) -> float:
    """Bayes' rule: the heads' odds, times the likelihood ratio of what the evidence said."""
    return p_false * ratio / (p_false * ratio + 1 - p_false)


@cache
def _support_ratio() -> float:
    """Fitted on training questions by tools/fit_combined.py."""
    return float(json.loads(WEIGHTS.read_bytes())["support_ratio"])


def ruling(state: Breakdown, reading: PremiseScore) -> Ruling:
    if is_settled(state):
        return Ruling(state.any_false, None, state.decided_by)
    if not state.is_supported:
        return Ruling(reading.flags, reading.p_false, "heads")
    p_false = weighed(reading.p_false, _support_ratio())
    flags = p_false > reading.caution
    return Ruling(flags, p_false, "heads" if flags else state.decided_by)
