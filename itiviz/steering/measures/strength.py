"""How far a steering moves the model on general text, and the α that follows from it."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache

from itiviz.core import limits
from itiviz.data.catalog import general_text
from itiviz.steering.directions.table import is_trained
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.measurements import measured, recall
from itiviz.steering.shifts import Steering

DEFAULT_KL = 0.1
DEGRADED_KL = 1.0
LIMIT_KL = 3.0
EQUAL_WITHIN = 0.04


@dataclass(frozen=True)
class AlphaRange:
    """±`default` costs about DEFAULT_KL at most, and `limit` about LIMIT_KL."""

    default: float
    limit: float

    @property
    def step(self) -> float:
        """The unit of the default's second significant digit."""
        return float(10 ** (math.floor(math.log10(self.default)) - 1))


TRAINED_RANGE = AlphaRange(1.0, 2.0)


def kl(steering: Steering) -> float:
    """KL(plain ‖ steered) in nats a token, on general text with every position steered."""
    return damage(steering, general_text()).kl if steering.alpha else 0.0


def _range_key() -> object:
    return "alpha range", DEFAULT_KL, LIMIT_KL, general_text()


def known_alpha_range(steering: Steering) -> AlphaRange | None:
    if is_trained(steering.direction):
        return TRAINED_RANGE
    stored = recall(steering.at(1), _range_key(), any_precision=True)
    return AlphaRange(*stored) if stored else None


def alpha_range(steering: Steering) -> AlphaRange:
    """Calibrated for the steering's heads and direction. Its own α plays no part.

    It is a default and not a figure, so it holds on every device, as a link's meaning should.
    """
    if is_trained(steering.direction):
        return TRAINED_RANGE
    unit = steering.at(1)

    def measure() -> tuple[float, ...]:
        return astuple(calibrate(cache(lambda alpha: kl(unit.at(alpha)))))

    return AlphaRange(*measured(unit, _range_key(), measure, any_precision=True))


def calibrate(kl_at: Callable[[float], float]) -> AlphaRange:
    """The default is safe in both directions, because the demo shows −α beside +α."""
    default = _alpha_costing(DEFAULT_KL, kl_at, start=2)
    if kl_at(-default) > 1.25 * DEFAULT_KL:
        default = _alpha_costing(DEFAULT_KL, lambda alpha: kl_at(-alpha), start=default)
    start = rounded(default * (LIMIT_KL / DEFAULT_KL) ** 0.4)
    return AlphaRange(default, max(default, _alpha_costing(LIMIT_KL, kl_at, start)))


def at_equal_kl(steering: Steering, target: float, kl_of: Callable[[Steering], float]) -> Steering:
    """The steering at the α, of the same sign, whose KL is nearest to the target."""
    if target == 0:
        return steering.at(0.0)
    sign = math.copysign(1, steering.alpha)
    tried = _search(
        target, lambda a: kl_of(steering.at(sign * a)), abs(steering.alpha), EQUAL_WITHIN, digits=3
    )
    return steering.at(sign * min(tried, key=lambda alpha: abs(tried[alpha] - target)))


def _alpha_costing(target: float, kl_at: Callable[[float], float], start: float) -> float:
    """The largest α tried that costs at most a little over `target`."""
    tried = _search(target, kl_at, start, 0.25, digits=2)
    return max((a for a, cost in tried.items() if cost <= 1.25 * target), default=min(tried))


def _search(
    target: float, kl_at: Callable[[float], float], start: float, within: float, digits: int
) -> dict[float, float]:
    """The KL of each α tried.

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
        if abs(cost - target) <= within * target:
            break
        alpha = rounded(alpha * min((target / cost) ** (1 / power), 10), digits)
    return tried


def rounded(alpha: float, digits: int = 2) -> float:
    return min(float(f"{alpha:.{digits}g}"), limits.ALPHA)
