"""Adding a second opinion to a check's result, from probes on a model's attention heads.

One probe scores the whole question, and another each of its assumptions. The scores are shown
beside the verdicts, and change none of them.
"""

from collections.abc import Iterator
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.core.errors import CallError


def with_second_opinion(case: Case, breakdowns: Iterator[Breakdown]) -> Iterator[Breakdown]:
    """Yield a method's results, and then the last one again with the probes' scores, if any.

    The scores come last, so that a failure of the probes cannot stop the verdicts.
    """
    for breakdown in breakdowns:
        yield breakdown

    try:
        premise_score = case.premise_score
    except CallError as error:
        yield breakdown.with_notice(f"The heads could not read this question: {error}")
        return
    if premise_score is None:
        return

    assumptions = tuple(_with_truth_score(case, item) for item in breakdown.assumptions)
    asked = _with_truth_score(case, breakdown.asked) if breakdown.asked else None
    yield replace(breakdown, assumptions=assumptions, asked=asked, reading=premise_score)


def _with_truth_score(case: Case, assumption: Assumption) -> Assumption:
    """Score one statement. The question itself, where it stands in for one, gets no score."""
    probe = case.probes.truth
    if probe is None or assumption.text == case.question:
        return assumption
    try:
        p_false, leaning = probe.score_statement(case.caller, assumption.text)
    except CallError:
        return assumption
    return replace(assumption, heads_p_false=p_false, heads_verdict=leaning)
