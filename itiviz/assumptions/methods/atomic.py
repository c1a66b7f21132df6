"""The atomic method: generate assumptions, then retrieve evidence for each and validate it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.marks import marked
from itiviz.assumptions.decomposing.rules import is_yes_no
from itiviz.assumptions.validate import CONFIDENT
from itiviz.core.errors import CallError
from itiviz.models.clients.calls import each
from itiviz.models.handles import is_minicheck

_NOTHING_FOUND = "No assumption could be drawn from this question, so it was judged whole."
_SUPPORT_ONLY = "MiniCheck tells only what is supported, so no assumption can come out false."


def atomic(case: Case) -> Iterator[Breakdown]:
    question, given = case.question, case.given
    state = Breakdown(question, notices=(_SUPPORT_ONLY,) * is_minicheck(case.validator.name))
    generated = case.decomposer.assumptions(implicit=case.method.implicit)
    for found in generated if given is None else (marked(text, question) for text in given):
        yield (state := replace(state, assumptions=(*state.assumptions, found)))
    asked = case.decomposer.asked if given is None else None
    statements = list(state.assumptions)
    if not statements:
        if not (asked or case.decomposer.uses_rules or case.decomposer.statement == question):
            statements = [Assumption(case.decomposer.statement)]
        notices = (*state.notices, *[_NOTHING_FOUND] * (not asked))
        stand_ins = tuple(statements or [Assumption(question)])
        state = Breakdown(question, stand_ins, notices=notices, fell_back=True)
    yield (state := replace(state, stage="retrieval"))
    yield (state := replace(case.searched(state), stage="validation"))

    assumptions, failures = list(state.assumptions), list[CallError]()

    def judged(assumption: Assumption) -> Assumption:
        try:
            return case.judged(assumption)
        except CallError as error:
            failures.append(error)
            return assumption

    for i, done in enumerate(each(judged, statements, case.validator.name)):
        assumptions[i] = done
        yield (state := replace(state, assumptions=tuple(assumptions), checked=i + 1))
    if failures and len(failures) == len(statements):
        raise failures[0]
    if failures:
        notice = f"An assumption could not be checked: {failures[0]}"
        state = replace(state, notices=(*state.notices, notice), incomplete=True)
    if given is None and _should_judge_whole(case, state, statements):
        whole = case.judged(Assumption(question), bar=CONFIDENT)
        if whole.verdict == "false" or not statements:
            # It follows the statements. With none, it replaces the unjudged question.
            assumptions[len(statements) :] = [whole]
    state = replace(state, assumptions=tuple(assumptions), checked=len(assumptions))
    yield case.searched(replace(state, asked=case.judged(Assumption(asked)) if asked else None))


def _should_judge_whole(case: Case, state: Breakdown, statements: Sequence[Assumption]) -> bool:
    """The whole question is judged for what the rules missed, at a higher bar as it is no
    statement. Evidence against a yes/no question answers it, and does not make it false.
    """
    if state.has_false_assumption or is_yes_no(case.question):
        return False
    return not statements or (case.decomposer.uses_rules and not state.all_true)
