"""How far a steering moves the model on general text, and the α that follows from it."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from itiviz.core import limits
from itiviz.data.catalog import general_text
from itiviz.steering.measurements import LoadModel, measured, recall
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from torch import Tensor

    from itiviz.models.causal import CausalModel

DEFAULT_KL = 0.1
DEGRADED_KL = 1.0
LIMIT_KL = 3.0

_plain: "WeakKeyDictionary[CausalModel, list[Tensor]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class AlphaRange:
    """±`default` costs about DEFAULT_KL at most, and `limit` about LIMIT_KL."""

    default: float
    limit: float

    @property
    def step(self) -> float:
        """The unit of the default's second significant digit."""
        return float(10 ** (math.floor(math.log10(self.default)) - 1))


def kl(steering: Steering, load_model: LoadModel) -> float:
    """KL(plain ‖ steered) in nats a token, on general text with every position steered."""
    if steering.alpha == 0:
        return 0.0
    what = ("kl", general_text())
    return float(measured(steering, what, lambda: _divergence(load_model(), steering)))


def _divergence(model: "CausalModel", steering: Steering) -> float:
    passages = [model.encode(text) for text in general_text()]
    if model not in _plain:
        _plain[model] = list(model.answer_log_probs(passages))
    pairs = zip(_plain[model], model.answer_log_probs(passages, steering.shift()), strict=True)
    total = sum(float((plain.exp() * (plain - steered)).sum()) for plain, steered in pairs)
    # Half precision overflows under a large shift; the text is then as far off as it can be.
    return max(total / sum(map(len, _plain[model])), 0.0) if math.isfinite(total) else 100.0


def _range_key() -> object:
    return "alpha range", DEFAULT_KL, LIMIT_KL, general_text()


def known_alpha_range(steering: Steering) -> AlphaRange | None:
    stored = recall(steering.at(1), _range_key())
    return AlphaRange(*stored) if stored else None


def alpha_range(steering: Steering, load_model: LoadModel) -> AlphaRange:
    """Calibrated for the steering's heads and direction. Its own α plays no part."""
    unit = steering.at(1)

    def measure() -> tuple[float, ...]:
        return astuple(calibrate(cache(lambda alpha: kl(unit.at(alpha), load_model))))

    return AlphaRange(*measured(unit, _range_key(), measure))


def calibrate(kl_at: Callable[[float], float]) -> AlphaRange:
    """The default is safe in both directions, because the demo shows −α beside +α."""
    default = _alpha_costing(DEFAULT_KL, kl_at, start=2)
    if kl_at(-default) > 1.25 * DEFAULT_KL:
        default = _alpha_costing(DEFAULT_KL, lambda alpha: kl_at(-alpha), start=default)
    start = _rounded(default * (LIMIT_KL / DEFAULT_KL) ** 0.4)
    return AlphaRange(default, max(default, _alpha_costing(LIMIT_KL, kl_at, start)))


def _alpha_costing(target: float, kl_at: Callable[[float], float], start: float) -> float:
    """The largest α tried that costs at most a little over `target`.

    KL grows roughly as a power of α, so each step follows the power of the last two points.
    """
    tried: dict[float, float] = {}
    alpha, power = start, 2.0
    while alpha not in tried and len(tried) < 8:
        cost = max(kl_at(alpha), 1e-9)
        if tried:
            last, last_cost = next(reversed(tried.items()))
            power = min(max(math.log(cost / last_cost) / math.log(alpha / last), 1), 6)
        tried[alpha] = cost
        if 0.75 * target <= cost <= 1.25 * target:
            break
        alpha = _rounded(alpha * min((target / cost) ** (1 / power), 10))
    return max((a for a, cost in tried.items() if cost <= 1.25 * target), default=min(tried))


def _rounded(alpha: float) -> float:
    return min(float(f"{alpha:.2g}"), limits.ALPHA)
