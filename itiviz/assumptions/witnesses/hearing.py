"""Setting what the heads make of a question beside what a method finds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.core.errors import CallError


def witnessed(case: Case, states: Iterator[Breakdown]) -> Iterator[Breakdown]:
    """The first reading comes before all else.

    Heads that have no part in the verdict cannot stop it by failing.
    """
    try:
        reading = case.reading
    except CallError as error:
        if case.method.procedure.reads_heads:
            raise
        notice = f"The heads could not read this question: {error}"
        yield from (replace(state, notices=(*state.notices, notice)) for state in states)
        return
    if not reading:
        yield from states
        return
    yield Breakdown(case.question, reading=reading, atomic=case.method.procedure.decomposes)
    for found in states:
        assumptions = tuple(_read(case, each) for each in found.assumptions)
        asked = found.asked and _read(case, found.asked)
        yield replace(found, assumptions=assumptions, asked=asked, reading=reading)


def _read(case: Case, assumption: Assumption) -> Assumption:
    if case.witnesses.truth and assumption.text != case.question:
        with suppress(CallError):
            p_false, leaning = case.witnesses.truth.on_statement(case.caller, assumption.text)
            return replace(assumption, heads_p_false=p_false, heads_verdict=leaning)
    return assumption
