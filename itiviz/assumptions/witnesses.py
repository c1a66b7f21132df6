"""Setting what the heads make of a question beside what a method finds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.combining import ruling
from itiviz.models.formats import statement_text


def witnessed(case: Case, states: Iterator[Breakdown]) -> Iterator[Breakdown]:
    """The first reading comes before all else, and the combined method's ruling last."""
    if not (reading := case.reading):
        yield from states
        return

    @cache
    def p_false(statement: str) -> float | None:
        if not case.readers.truth or statement == case.question:
            return None
        return case.readers.truth.p_false(case.caller, statement_text(statement))

    def read(assumption: Assumption) -> Assumption:
        return replace(assumption, heads_p_false=p_false(assumption.text))

    yield (state := Breakdown(case.question, reading=reading, atomic=case.method.decomposes))
    for found in states:
        assumptions, asked = tuple(map(read, found.assumptions)), found.asked and read(found.asked)
        yield (state := replace(found, assumptions=assumptions, asked=asked, reading=reading))
    if case.method.name == "combined":
        yield replace(state, ruling=ruling(state, reading))
