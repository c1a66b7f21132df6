"""Choosing a steering's strength α from how far it moves the model.

The same α does little to one model and wrecks another. So strength is judged by KL: the divergence
between the plain and the steered model's predictions on general text, in nats a token. This module
searches for the α that costs a given KL, to set the default α and the slider's end, and to give two
steerings the same cost.
"""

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

DEFAULT_KL = 0.1  # What the default α costs.
DEGRADED_KL = 1.0  # From here on, written text usually degrades.
LIMIT_KL = 3.0  # What the end of the slider costs.
EQUAL_WITHIN = 0.04  # Two KLs count as equal within this share.

_CALIBRATED_WITHIN = 0.25  # The default and the limit may miss their KL by this share.
_MAX_TRIALS = 8


@dataclass(frozen=True)
class AlphaRange:
    """α = ±`default` costs about DEFAULT_KL at most, and α = `limit` about LIMIT_KL."""

    default: float
    limit: float

    @property
    def step(self) -> float:
        """A slider's step: the unit of the default's second significant digit."""
        return float(10 ** (math.floor(math.log10(self.default)) - 1))


TRAINED_RANGE = AlphaRange(1.0, 2.0)
"""Learned offsets need no calibration, because α = ±1 is what they were trained at."""


def kl(steering: Steering) -> float:
    """Return KL(plain ‖ steered) in nats a token, on general text with every position steered."""
    return damage(steering, general_text()).kl if steering.alpha else 0.0


def _range_key() -> object:
    return "alpha range", DEFAULT_KL, LIMIT_KL, general_text()


def known_alpha_range(steering: Steering) -> AlphaRange | None:
    """Return `alpha_range` if that needs no measuring, and otherwise None."""
    if is_trained(steering.direction):
        return TRAINED_RANGE
    stored = recall(steering.at(1), _range_key(), any_precision=True)
    return AlphaRange(*stored) if stored else None


def alpha_range(steering: Steering) -> AlphaRange:
    """Calibrate α for the steering's heads and direction. Its own α plays no part.

    The range is cached for every precision at once, so that a link without an α means the same on
    every device.
    """
    if is_trained(steering.direction):
        return TRAINED_RANGE

    @cache
    def kl_at(alpha: float) -> float:
        return kl(steering.at(alpha))

    def measure() -> tuple[float, ...]:
        return astuple(calibrate(kl_at))

    default, limit = measured(steering.at(1), _range_key(), measure, any_precision=True)
    return AlphaRange(default, limit)


def calibrate(kl_at: Callable[[float], float]) -> AlphaRange:
    """Find the default α and the limit, given the KL as a function of α.

    The default is safe in both directions, because the Steer page shows −α beside +α.
    """
    default = _alpha_costing(DEFAULT_KL, kl_at, start=2)
    if kl_at(-default) > (1 + _CALIBRATED_WITHIN) * DEFAULT_KL:
        default = _alpha_costing(DEFAULT_KL, lambda alpha: kl_at(-alpha), start=default)
    first_guess = rounded(default * (LIMIT_KL / DEFAULT_KL) ** 0.4)  # As if KL grew like α^2.5.
    limit = _alpha_costing(LIMIT_KL, kl_at, first_guess)
    return AlphaRange(default, max(default, limit))


def at_equal_kl(steering: Steering, target: float, kl_of: Callable[[Steering], float]) -> Steering:
    """Return the steering at the α, of the same sign, whose KL is nearest to the target."""
    if target == 0:
        return steering.at(0.0)
    sign = math.copysign(1, steering.alpha)

    def kl_at(size: float) -> float:
        return kl_of(steering.at(sign * size))

    kl_by_alpha = _search(target, kl_at, abs(steering.alpha), EQUAL_WITHIN, digits=3)
    nearest = min(kl_by_alpha, key=lambda alpha: abs(kl_by_alpha[alpha] - target))
    return steering.at(sign * nearest)


def _alpha_costing(target: float, kl_at: Callable[[float], float], start: float) -> float:
    """Return the largest α tried that costs at most a little over `target`, or else the least."""
    kl_by_alpha = _search(target, kl_at, start, _CALIBRATED_WITHIN, digits=2)
    budget = (1 + _CALIBRATED_WITHIN) * target
    affordable = [alpha for alpha, cost in kl_by_alpha.items() if cost <= budget]
    return max(affordable) if affordable else min(kl_by_alpha)


def _search(
    target: float, kl_at: Callable[[float], float], start: float, within: float, digits: int
) -> dict[float, float]:
    """Try values of α until one's KL is `within` a share of the target. Return the KL of each.

    KL grows roughly as a power of α. Each step estimates that power from the last two trials, and
    jumps to where it predicts the target. α is rounded to `digits` significant digits.
    """
    kl_by_alpha: dict[float, float] = {}
    alpha = start
    power = 2.0
    while alpha not in kl_by_alpha and len(kl_by_alpha) < _MAX_TRIALS:
        cost = max(kl_at(alpha), 1e-9)
        if kl_by_alpha:
            last_alpha, last_cost = list(kl_by_alpha.items())[-1]
            slope = math.log(cost / last_cost) / math.log(alpha / last_alpha)
            power = min(max(slope, 1), 6)
        kl_by_alpha[alpha] = cost
        if abs(cost - target) <= within * target:
            break
        factor = (target / cost) ** (1 / power)
        alpha = rounded(alpha * min(factor, 10), digits)
    return kl_by_alpha


def rounded(alpha: float, digits: int = 2) -> float:
    """Round to significant digits, and to no more than the largest α that is allowed."""
    return min(float(f"{alpha:.{digits}g}"), limits.ALPHA)
