"""The fitted decision: a logistic regression from signals to true, false or not said."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from itiviz.assumptions.deciding.signals import Signals
from itiviz.core.arrays import Floats
from itiviz.models.clients.calls import Stance

EXAMPLES = Path(__file__).with_name("examples")
WEIGHTS = Path(__file__).with_suffix(".safetensors")
LABELS = ("true", "false", "silent")
_HINT = 0.05


@cache
def _weights() -> dict[str, Floats]:
    """For "bias" and each feature, a weight for each label. From tools/fit_decision.py."""
    return load_file(WEIGHTS)


def decided(signals: Signals) -> Stance:
    """It was fitted on an entailment model's readings. A language model's own word stands."""
    if not signals.validator.is_entailment:
        return signals.together
    features = {"bias": 1.0, **signals.features()}
    odds = np.exp(sum(_weights()[name] * value for name, value in features.items()))
    true, false, _ = map(float, odds / odds.sum())
    return Stance(true, false if _is_opposed(features) else min(false, _HINT))


def _is_opposed(features: dict[str, float]) -> bool:
    """Near text that merely gives no support must not make a statement false."""
    against = [np.exp(features[name]) for name in ("contradiction", "single contradiction")]
    against += [features[name] for name in ("negation", "denial", "other name", "other value")]
    return bool(max(against) > _HINT)
