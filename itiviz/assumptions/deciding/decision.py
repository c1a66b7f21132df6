"""Deciding whether the evidence supports a statement, contradicts it, or does not say.

An entailment model's own probabilities are not used as they are. They are among the features of a
small multinomial logistic regression, beside others such as how close the evidence is.
`signals.py` measures the features, and tools/fit_decision.py fits the weights on `examples/`.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from itiviz.assumptions.deciding.signals import Signals
from itiviz.core.arrays import Floats
from itiviz.models.clients.messages import Stance

EXAMPLES = Path(__file__).with_name("examples")
WEIGHTS = Path(__file__).with_suffix(".safetensors")
LABELS = ("true", "false", "silent")  # "silent" means that the evidence does not say.
_NEGLIGIBLE = 0.05  # A probability up to this is no sign against a statement.


@cache
def _weights() -> dict[str, Floats]:
    """For "bias" and for each feature, one weight for each of the `LABELS`."""
    return load_file(WEIGHTS)


def decide(signals: Signals) -> Stance:
    """Return the probabilities that the evidence supports and that it contradicts the statement."""
    # The validator is the model that judges the statement. The regression was fitted on an
    # entailment model's outputs. So a language model's probabilities, from reading all the evidence
    # together, are returned as they are.
    if not signals.validator.is_entailment:
        return signals.joint_stance

    features = {"bias": 1.0, **signals.features()}
    logits = sum(_weights()[name] * value for name, value in features.items())
    odds = np.exp(logits)
    p_true, p_false, _p_silent = (odds / odds.sum()).tolist()
    # Evidence that is on the subject but merely gives no support must not make a statement false.
    if not _has_sign_against(features):
        p_false = min(p_false, _NEGLIGIBLE)
    return Stance(p_true, p_false)


def _has_sign_against(features: dict[str, float]) -> bool:
    """Whether any feature speaks against the statement, beyond a mere lack of support."""
    signs = [
        # Two log-probabilities: of all the evidence together, and of one sentence alone.
        np.exp(features["contradiction"]),
        np.exp(features["single contradiction"]),
        features["negation"],  # A sentence has a "not" or the like, and the statement has none.
        features["denial"],  # Such a sentence has all the statement's words, and contradicts it.
        features["other name"],  # The evidence supports the statement with another name in it.
        features["other value"],  # Likewise, with another number or date.
    ]
    return bool(max(signs) > _NEGLIGIBLE)
