"""The combined method: trust the evidence where it settles a question, and otherwise a probe.

The probe reads a language model's attention heads, and gives the probability that the question has
a false premise. The question is flagged if that is above a threshold, the caution.

1. Run the atomic method, which checks each of the question's assumptions against the evidence.
2. If an assumption is false, or close evidence supports them all, that is the verdict.
3. If only loosely related evidence supports them, lower the probe's probability by Bayes' rule.
4. Otherwise the probe decides alone.

A `Case` is the question with its settings and models. A `Breakdown` is the result so far, and a
`Ruling` is the final decision: whether to flag, with what probability, and what decided.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from itiviz.assumptions.breakdown import Breakdown, PremiseScore, Ruling
from itiviz.assumptions.case import Case
from itiviz.assumptions.methods.atomic import atomic

WEIGHTS = Path(__file__).with_suffix(".json")
# Evidence is close if `Breakdown.relevance`, the highest embedding cosine between the search query
# and a retrieved sentence, reaches this.
CLOSE_COSINE = 0.6


def combined(case: Case) -> Iterator[Breakdown]:
    """Yield the atomic method's results, and then the last one again with the ruling."""
    premise_score = case.premise_score
    assert premise_score is not None
    for breakdown in atomic(case):
        yield breakdown
    yield replace(breakdown, ruling=ruling(breakdown, premise_score))


def ruling(breakdown: Breakdown, score: PremiseScore) -> Ruling:
    """Decide from the atomic method's verdicts and the probe's score."""
    if is_settled(breakdown):
        return Ruling(flags=breakdown.any_false, p_false=None, witness=breakdown.decided_by)
    if not breakdown.is_supported:
        return Ruling(flags=score.flags, p_false=score.p_false, witness="heads")
    p_false = bayes_update(score.p_false, _support_likelihood_ratio())
    flags = p_false > score.caution
    return Ruling(flags=flags, p_false=p_false, witness="heads" if flags else breakdown.decided_by)


def is_settled(breakdown: Breakdown) -> bool:
    """Whether the evidence decides alone.

    Support counts only from evidence close to the question. Loosely related text often supports
    the true half of a flawed question and passes over the rest.
    """
    has_close_support = breakdown.is_supported and breakdown.relevance >= CLOSE_COSINE
    return breakdown.any_false or has_close_support


def bayes_update(p_false: float, likelihood_ratio: float) -> float:
    """Multiply the odds, p / (1 - p), by a likelihood ratio, and return the new probability."""
    return p_false * likelihood_ratio / (p_false * likelihood_ratio + 1 - p_false)


@cache
def _support_likelihood_ratio() -> float:
    """What loose support multiplies the odds of a flaw by. tools/fit_combined.py fits it."""
    return float(json.loads(WEIGHTS.read_bytes())["support_ratio"])
