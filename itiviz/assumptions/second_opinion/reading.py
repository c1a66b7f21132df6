"""Setting what the heads make of a question beside what a method finds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.core.errors import CallError


def with_second_opinion(case: Case, states: Iterator[Breakdown]) -> Iterator[Breakdown]:
    """Their opinion follows the verdicts. Heads that have no part in those cannot stop them."""
    for state in states:
        yield state
    try:
        reading = case.reading
    except CallError as error:
        notice = f"The heads could not read this question: {error}"
        yield replace(state, notices=(*state.notices, notice))
        return
    if reading:
        assumptions = tuple(_read(case, each) for each in state.assumptions)
        asked = state.asked and _read(case, state.asked)
        yield replace(state, assumptions=assumptions, asked=asked, reading=reading)


def _read(case: Case, assumption: Assumption) -> Assumption:
    if case.probes.truth and assumption.text != case.question:
        with suppress(CallError):
            p_false, leaning = case.probes.truth.score_statement(case.caller, assumption.text)
            return replace(assumption, heads_p_false=p_false, heads_verdict=leaning)
    return assumption
