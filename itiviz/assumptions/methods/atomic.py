"""The atomic method: generate assumptions, then retrieve evidence for each and validate it."""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.marks import is_spelled_out, marked
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.methods.safeguards import is_made_up, refuted_clause
from itiviz.core import limits
from itiviz.core.errors import CallError
from itiviz.models.clients.calls import map_calls
from itiviz.models.handles import is_minicheck

_NOTHING_FOUND = "No assumption could be drawn from this question, so none was checked."
_TOO_MANY = f"Only the first {limits.ASSUMPTIONS} assumptions were checked. Ask in shorter parts."
_SUPPORT_ONLY = "MiniCheck tells only what is supported, so no assumption can come out false."
_REASONS = {
    "rejected": "It may not be what the question assumes, so it was not checked.",
    "unread": "Not all of this could be turned into assumptions, so part of it was not checked.",
}
_MADE_UP = "The evidence contradicts it, but the question may not assume it."
_ASKED_TOO = "Only the first yes/no question is answered. Ask this one alone."


def atomic(case: Case) -> Iterator[Breakdown]:
    question, wholes, asked = case.question, list[str](), list[str]()
    state = Breakdown(question, notices=(_SUPPORT_ONLY,) * is_minicheck(case.validator.name))
    for role, text in _lines(case):
        if role in _REASONS:
            state = state.setting_aside(text, _REASONS[role])
        elif role == "asked" and asked:
            state = state.setting_aside(text, _ASKED_TOO)
        elif role == "asked":
            asked.append(text)
        elif role == "whole":
            wholes.append(text)
        else:
            found = marked(text, question, implicit=role == "implicit")
            yield (state := replace(state, assumptions=(*state.assumptions, found)))
    if not (state.assumptions or asked) and (stated := case.statement) != question:
        state = replace(state, assumptions=(Assumption(stated),), fell_back=True)
    statements = state.assumptions[: limits.ASSUMPTIONS]
    if not statements:
        state = replace(state, assumptions=(Assumption(question),), fell_back=True)
    said = [_NOTHING_FOUND] * (not (statements or asked))
    said += [_TOO_MANY] * (len(state.assumptions) > limits.ASSUMPTIONS)
    yield (state := replace(state, notices=(*state.notices, *said), stage="retrieval"))
    yield (state := replace(case.searched(state), stage="validation"))
    for state in _validated(case, state, statements):  # noqa: B020
        yield state
    # True parts can make a false whole. Beside a yes/no question the whole is what it asks.
    for text in () if state.any_false or asked else wholes:
        if (whole := case.validate(marked(text, question, implicit=False))).verdict == "false":
            state = replace(state, assumptions=(*state.assumptions, replace(whole, whole=True)))
    if not state.any_false and (clause := refuted_clause(case, state)):
        state = replace(state, assumptions=(*state.assumed, clause), fell_back=False)
    point = case.validate(Assumption(asked[0])) if asked else None
    yield case.searched(replace(state, asked=point, checked=len(state.assumptions)))


def _lines(case: Case) -> Iterator[Line]:
    if case.given is None:
        return case.decomposer.lines(case.question, implicit=case.config.implicit)
    return (
        Line("explicit" if is_spelled_out(text, case.question) else "implicit", text)
        for text in case.given
    )


def _validated(
    case: Case, state: Breakdown, statements: tuple[Assumption, ...]
) -> Iterator[Breakdown]:
    """One that fails stays unverified, unless all do."""
    assumptions, failures, made_up = list(state.assumptions), list[CallError](), list[Assumption]()

    def judged(assumption: Assumption) -> Assumption:
        try:
            if not is_made_up(case, done := case.validate(assumption)):
                return done
            made_up.append(assumption)
        except CallError as error:
            failures.append(error)
        return assumption

    for i, done in enumerate(map_calls(judged, statements, case.validator.name)):
        assumptions[i] = done
        yield (state := replace(state, assumptions=tuple(assumptions), checked=i + 1))
    if made_up:
        kept = tuple(each for each in assumptions if each not in made_up)
        listed = kept or (Assumption(case.question),)
        state = replace(state, assumptions=listed, fell_back=not kept)
        for assumption in made_up:
            state = state.setting_aside(assumption.text, _MADE_UP)
        yield state
    if failures and len(failures) == len(statements):
        raise failures[0]
    if failures:
        notice = f"An assumption could not be checked: {failures[0]}"
        yield replace(state, notices=(*state.notices, notice), incomplete=True)
