"""The atomic method: generate assumptions, then retrieve evidence for each and validate it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decompose import is_yes_no
from itiviz.assumptions.marks import marked
from itiviz.assumptions.validate import CONFIDENT
from itiviz.models.calls import each
from itiviz.models.handles import is_minicheck

_NOTHING_FOUND = "No assumption could be drawn from this question, so it was judged whole."
_SUPPORT_ONLY = "MiniCheck tells only what is supported, so no assumption can come out false."


def atomic(case: Case, given: Sequence[str] | None = None) -> Iterator[Breakdown]:
    """`given` replaces the assumptions that would be generated."""
    question = case.question
    state = Breakdown(question, notices=(_SUPPORT_ONLY,) * is_minicheck(case.validator.name))
    generated = case.generator.assumptions(implicit=case.method.implicit)
    for found in generated if given is None else (marked(text, question) for text in given):
        yield (state := replace(state, assumptions=(*state.assumptions, found)))
    asked = case.generator.asked if given is None else None
    if not state.assumptions:
        bare = question if case.generator.uses_rules else case.generator.statement
        notices = (*state.notices, *[_NOTHING_FOUND] * (not asked))
        state = Breakdown(question, (Assumption(bare),), notices=notices, fell_back=True)
    yield (state := replace(state, stage="retrieval"))
    yield (state := replace(case.searched(state), stage="validation"))

    assumptions = list(state.assumptions)
    statements = [each for each in assumptions if each.text != question or given is not None]
    for i, judged in enumerate(each(case.judged, statements, case.validator.name)):
        assumptions[i] = judged
        yield (state := replace(state, assumptions=tuple(assumptions), checked=i + 1))
    if given is None and _needs_net(case, state, statements):
        whole = case.judged(Assumption(question), bar=CONFIDENT)
        if whole.verdict == "false" or not statements:
            assumptions[len(statements) :] = [whole]
    state = replace(state, assumptions=tuple(assumptions), checked=len(assumptions))
    yield case.searched(replace(state, asked=case.judged(Assumption(asked)) if asked else None))


def _needs_net(case: Case, state: Breakdown, statements: Sequence[Assumption]) -> bool:
    """The whole question is judged for what the rules missed, at a higher bar as it is no
    statement. Evidence against a yes/no question answers it, and does not make it false.
    """
    if state.has_false_assumption or is_yes_no(case.question):
        return False
    return not statements or (case.generator.uses_rules and not state.all_true)
