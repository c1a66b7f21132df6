"""The combined method's ruling: evidence where it settles a question, and otherwise the heads."""

import json
import math
from functools import cache
from pathlib import Path

from itiviz.assumptions.breakdown import Breakdown, Reading, Ruling
from itiviz.probing.readout import sigmoid

WEIGHTS = Path(__file__).with_suffix(".json")
CLOSE = 0.6


def is_settled(state: Breakdown) -> bool:
    """Support counts only from evidence close to the question. Loosely related text often
    supports the true half of a flawed question and passes over the rest.
    """
    return state.any_false or (state.all_true and state.relevance >= CLOSE)


def features(state: Breakdown, heads_p_false: float) -> dict[str, float]:
    p = min(max(heads_p_false, 1e-6), 1 - 1e-6)
    return {"heads": math.log(p / (1 - p)), "supported": float(state.all_true)}


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_bytes())["weights"])


def ruling(state: Breakdown, reading: Reading) -> Ruling:
    """What the evidence leaves open goes to a logistic regression, fitted on FalseQA's training
    questions by tools/fit_witnesses.py. It has no intercept, so the caution sets the prior.
    """
    if is_settled(state):
        return Ruling(state.any_false, None, state.decided_by)
    terms = features(state, reading.p_false)
    p_false = float(sigmoid(sum(_weights()[name] * value for name, value in terms.items())))
    flags = p_false > reading.caution
    return Ruling(flags, p_false, state.decided_by if state.all_true and not flags else "heads")
