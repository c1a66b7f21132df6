"""The one decision on whether a message is flawed, which joins two readings of it.

The verifier, a tuned entailment model, has judged each listed assumption. It has also read the
whole message, since the list can lose the false detail or hold something that was never meant.

1. A logistic regression turns the two into the probability that the message is flawed. Its inputs
   are the message's log-odds of being contradicted, and the highest such log-odds of an assumption.
2. Up to the user's threshold, the caution, no assumption stays false.
3. Above it, at least one is false. If none is yet, the verifier's marked words say which. If no
   listed assumption has those words, their clause of the message becomes one.

tools/verifier/fit_decision.py fits the regression on the verifier's validation messages.
"""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.deciding.verdicts import with_evidence, with_verdict
from itiviz.assumptions.deciding.verifier import Reading
from itiviz.assumptions.decomposing.overlap import lemmas
from itiviz.core.arrays import Floats
from itiviz.models.clients.messages import Span, Stance
from itiviz.probing.probes.linear import sigmoid

WEIGHTS = Path(__file__).with_suffix(".json")
FEATURES = ("bias", "message", "assumption")
_LEAST_PROBABILITY = 0.01  # It keeps the log-odds finite. No assumption at all counts as this.
# A clause ends at punctuation that a space follows, so "1,200.50" is not cut.
_CLAUSE_END = re.compile(r"[.,;:!?]+(?:\s|$)|\s[–—-]\s")


def features(breakdown: Breakdown, reading: Reading) -> Floats:
    """Return the regression's inputs, in the order of `FEATURES`."""
    assumption = max((each.p_refuted or 0 for each in breakdown.assumed), default=0)
    probabilities = [reading.stance.contradicts, assumption]
    clipped = np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.array([1, *np.log(clipped / (1 - clipped))])


@cache
def _weights() -> Floats:
    by_name = json.loads(WEIGHTS.read_bytes())
    return np.array([by_name[name] for name in FEATURES])


def probability_of_flaw(breakdown: Breakdown, reading: Reading) -> float:
    return float(sigmoid(_weights() @ features(breakdown, reading)))


def decide(breakdown: Breakdown, reading: Reading, caution: float) -> Breakdown:
    """Return the breakdown with `p_flawed`, and with verdicts that agree with that."""
    p_flawed = probability_of_flaw(breakdown, reading)
    breakdown = replace(breakdown, p_flawed=p_flawed, p_supported=reading.stance.supports)
    if p_flawed > caution and not breakdown.any_false:
        return _with_marked_words(breakdown, reading, p_flawed, caution)

    # No assumption is likelier to be false than the message is to be flawed. In a flawed message,
    # the likeliest is exactly that likely.
    likeliest = max(breakdown.assumptions, key=lambda each: each.p_refuted or 0)
    assumptions = []
    for assumption in breakdown.assumptions:
        is_the_flaw = assumption is likeliest and p_flawed > caution
        if is_the_flaw or (assumption.p_refuted or 0) > p_flawed:
            assumptions.append(_with_p_refuted(assumption, p_flawed, caution))
        else:
            assumptions.append(assumption)
    return replace(breakdown, assumptions=tuple(assumptions))


def _with_p_refuted(assumption: Assumption, p_refuted: float, caution: float) -> Assumption:
    supports = min(assumption.p_supported, 1 - p_refuted)
    return with_verdict(assumption, Stance(supports, p_refuted), false_above=caution)


def _with_marked_words(
    breakdown: Breakdown, reading: Reading, p_flawed: float, caution: float
) -> Breakdown:
    """Call the unverified assumption with the marked words false, or else add their clause."""
    start, end = reading.false_words
    marked = lemmas(reading.text[start:end])
    assumptions = list(breakdown.assumed)
    having_words = [
        index
        for index, assumption in enumerate(assumptions)
        if marked and marked <= lemmas(assumption.text) and assumption.verdict == "unverified"
    ]
    if having_words:
        index = having_words[0]
    else:
        index = len(assumptions)
        assumptions.append(_clause_as_assumption(breakdown.question, reading))

    stance = Stance(min(reading.stance.supports, 1 - p_flawed), p_flawed)
    assumptions[index] = with_evidence(assumptions[index], stance, reading.matches, caution)
    return replace(breakdown, assumptions=tuple(assumptions), fell_back=False)


def _clause_as_assumption(message: str, reading: Reading) -> Assumption:
    """Take the clause around the marked words as it stands. Its span is just those words."""
    start, end = reading.false_words
    clause_start, clause_end = _clause_around(reading.text, reading.false_words)
    clause = reading.text[clause_start:clause_end].strip()
    offset = message.find(reading.text)  # What was read may be one piece of the message.
    spans = ((offset + start, offset + end),) if offset >= 0 else ()
    return Assumption(clause, spans=spans, whole=True)


def _clause_around(text: str, words: Span) -> Span:
    start, end = 0, len(text)
    for boundary in _CLAUSE_END.finditer(text):
        if boundary.end() <= words[0] + 1:  # A token's span can include the space before it.
            start = boundary.end()
        elif boundary.start() >= words[1]:
            return start, boundary.start()
    return start, end
