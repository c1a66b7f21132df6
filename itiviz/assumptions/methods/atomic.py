"""The atomic method: split a question into single facts that it assumes, and check each one.

It is the method of Wang and Blanco, "Identifying and Answering Questions with False Assumptions:
An Interpretable Approach".

1. Decomposition. A language model, the decomposer, lists what the question takes for granted.
2. Retrieval. The sources are searched for the sentences that bear on each assumption.
3. Validation. Another model, the validator, gives each a verdict: true, false or unverified.
4. The whole question. The list may have lost the false detail, and true parts can make a false
   whole. So the default validator also reads the question as it stands, and one decision joins the
   two readings. Any other validator judges the question's whole claim, if no part is false.
5. Adjudication. One false assumption makes the question flawed. `Breakdown.status` has that rule.

The paper has no "unverified" verdict and no step 4. What a yes/no question asks is also checked, so
that it can be answered, but it cannot make the question flawed.

A `Case` is the question with its settings, models and evidence, and a `Breakdown` is the result so
far. Text that is "set aside" gets no verdict, and a notice tells the user why.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.decision import decide
from itiviz.assumptions.deciding.verifier import PIECE_CHARACTERS
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.decomposing.overlap import is_spelled_out, locate_assumption
from itiviz.core import limits
from itiviz.core.errors import CallError
from itiviz.data.structure.units import pieces
from itiviz.models.clients.calls import map_calls
from itiviz.models.handles import is_minicheck

_LEAST_ENTAILMENT = 0.1  # With this probability, an assumption must follow from its question.

_NOTHING_FOUND = "No assumption could be drawn from this question, so none was checked."
_TOO_MANY = f"Only the first {limits.ASSUMPTIONS} assumptions were checked. Ask in shorter parts."
# MiniCheck is a fact-checking model that the user may choose as the validator.
_SUPPORT_ONLY = "MiniCheck tells only what is supported, so no assumption can come out false."

# Why a part of the question is set aside without a verdict.
_REJECTED = "It may not be what the question assumes, so it was not checked."
_UNREAD = "Not all of this could be turned into assumptions, so part of it was not checked."
_SECOND_YES_NO = "Only the first yes/no question is answered. Ask this one alone."


def atomic(case: Case) -> Iterator[Breakdown]:
    """Check one question, and yield its breakdown each time that it grows."""
    breakdown = Breakdown(case.question)
    if is_minicheck(case.validator.name):
        breakdown = breakdown.with_notice(_SUPPORT_ONLY)

    # 1. Decomposition.
    whole_claims = []
    yes_no_claim = None
    for role, text in _decompose(case):
        if role == "rejected" or (role == "explicit" and _is_not_the_askers(case, text)):
            breakdown = breakdown.with_set_aside(text, _REJECTED)
        elif role == "unread":  # A part of the question gave no statement.
            breakdown = breakdown.with_set_aside(text, _UNREAD)
        elif role == "asked" and yes_no_claim is not None:
            breakdown = breakdown.with_set_aside(text, _SECOND_YES_NO)
        elif role == "asked":  # What a yes/no question asks, as a statement.
            yes_no_claim = text
        elif role == "whole":  # All that the question claims, for step 4.
            whole_claims.append(text)
        else:  # An assumption: "explicit" if the question states it, and "implicit" if unsaid.
            assumption = locate_assumption(text, case.question, implicit=role == "implicit")
            breakdown = breakdown.with_assumption(assumption)
            yield breakdown
    is_yes_no = yes_no_claim is not None
    breakdown, to_validate = _choose_what_to_validate(case, breakdown, is_yes_no=is_yes_no)

    # 2. Retrieval.
    breakdown = replace(breakdown, stage="retrieval")
    yield breakdown
    breakdown = case.with_search_results(breakdown)

    # 3. Validation.
    breakdown = replace(breakdown, stage="validation")
    yield breakdown
    validation_stream = _validate_all(case, breakdown, to_validate)
    for breakdown in validation_stream:
        yield breakdown

    if yes_no_claim is not None:
        breakdown = replace(breakdown, asked=case.validate(Assumption(yes_no_claim)))
    elif case.user_assumptions is not None:
        breakdown = _with_what_is_asked(case, breakdown)

    # 4. The whole question. The user's own list of assumptions stands for all of it.
    if case.validator.is_verifier and case.user_assumptions is None:
        reading = case.read_question(breakdown)
        if reading:
            breakdown = decide(breakdown, reading, case.config.caution)
    elif not breakdown.any_false and not is_yes_no:  # A yes/no question asks its whole claim.
        breakdown = _with_false_whole_claims(case, breakdown, whole_claims)
    breakdown = replace(breakdown, checked=len(breakdown.assumptions))
    yield case.with_search_results(breakdown)


def _decompose(case: Case) -> Iterator[Line]:
    """Yield the decomposer's statements, or the user's own if there are any."""
    if case.user_assumptions is None:
        yield from case.decomposer.decompose(case.question, force_implicit=case.config.implicit)
        return
    for text in case.user_assumptions:
        yield Line("explicit" if is_spelled_out(text, case.question) else "implicit", text)


def _with_what_is_asked(case: Case, breakdown: Breakdown) -> Breakdown:
    """Judge what a yes/no question asks. The user's assumptions replace only what it assumes."""
    try:
        lines = case.decomposer.decompose(case.question)
        asked = [line.text for line in lines if line.role == "asked"]
        if not asked:
            return breakdown
        return replace(breakdown, asked=case.validate(Assumption(asked[0])))
    except CallError as error:
        return breakdown.with_notice(f"Any yes or no is missing from the answer: {error}")


def _is_not_the_askers(case: Case, assumption: str) -> bool:
    """Whether the decomposer has garbled the question, as it can with someone's own story.

    The verifier's entailment model tells, without its adapter, by reading the question as evidence.
    """
    if not case.validator.is_verifier or case.user_assumptions is not None:
        return False
    parts = pieces(case.question, PIECE_CHARACTERS)
    stances = case.caller.stances(case.validator.name, [(part, assumption) for part in parts])
    return max(stance.supports for stance in stances) < _LEAST_ENTAILMENT


def _choose_what_to_validate(
    case: Case, breakdown: Breakdown, *, is_yes_no: bool
) -> tuple[Breakdown, Sequence[Assumption]]:
    """Return the updated breakdown, and those of its assumptions that are to be validated.

    Of too many, only the first are validated. If there are none, the question is rewritten as one
    statement, which takes their place. `fell_back` records that.
    """
    if len(breakdown.assumptions) > limits.ASSUMPTIONS:
        return breakdown.with_notice(_TOO_MANY), breakdown.assumptions[: limits.ASSUMPTIONS]
    if breakdown.assumptions:
        return breakdown, breakdown.assumptions

    if not is_yes_no:
        if case.statement != case.question:
            statement = Assumption(case.statement)
            return replace(breakdown, assumptions=(statement,), fell_back=True), [statement]
        breakdown = breakdown.with_notice(_NOTHING_FOUND)
    return _with_placeholder(breakdown), []


def _with_placeholder(breakdown: Breakdown) -> Breakdown:
    """List the question itself as an unverified assumption.

    The list must not stay empty, because an empty one means that the check failed.
    """
    return replace(breakdown, assumptions=(Assumption(breakdown.question),), fell_back=True)


def _validate_all(
    case: Case, breakdown: Breakdown, to_validate: Sequence[Assumption]
) -> Iterator[Breakdown]:
    """Yield the breakdown after each verdict.

    An assumption whose model call fails stays unverified. If all fail, the first error is raised.
    """
    errors: list[CallError] = []

    def validate(assumption: Assumption) -> Assumption:
        try:
            return case.validate(assumption)
        except CallError as error:
            errors.append(error)
            return assumption

    assumptions = list(breakdown.assumptions)
    # `map_calls` keeps the order, and uses threads if the validator is behind a server.
    for index, validated in enumerate(map_calls(validate, to_validate, case.validator.name)):
        assumptions[index] = validated
        breakdown = replace(breakdown, assumptions=tuple(assumptions), checked=index + 1)
        yield breakdown

    if errors:
        if len(errors) == len(to_validate):
            raise errors[0]
        breakdown = breakdown.with_notice(f"An assumption could not be checked: {errors[0]}")
        yield replace(breakdown, incomplete=True)


def _with_false_whole_claims(case: Case, breakdown: Breakdown, claims: Sequence[str]) -> Breakdown:
    """Judge each whole claim, and list it among the assumptions only if it is false."""
    for text in claims:
        claim = case.validate(locate_assumption(text, case.question, implicit=False))
        if claim.verdict == "false":
            breakdown = breakdown.with_assumption(replace(claim, whole=True))
    return breakdown
