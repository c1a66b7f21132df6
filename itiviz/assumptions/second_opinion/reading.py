"""Adding a second opinion to a check's result, from probes on a model's attention heads.

The check gives each assumption of a question a verdict: true, false or unverified. The premise
probe adds the probability that the whole question assumes something false, and the truth probe that
each assumption is false. These scores are shown beside the verdicts, and change none of them.

A `Case` is the question with its models, and a `Breakdown` is the result so far. Its `asked` is
what a yes/no question asks, and its `reading` holds the premise probe's score.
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
    """Add the truth probe's score to one statement.

    Where no assumption was found, the question itself is listed as one. That gets no score.
    """
    probe = case.probes.truth
    if probe is None or assumption.text == case.question:
        return assumption
    try:
        p_false, leaning = probe.score_statement(case.caller, assumption.text)
    except CallError:
        return assumption
    return replace(assumption, heads_p_false=p_false, heads_verdict=leaning)
