"""Choosing a steering's strength α from how far it moves the model.

A *steering* adds α times a vector to each of some attention heads. The same α does little to one
model and wrecks another. So strength is judged by its *cost* in KL: the divergence between the
plain and the steered model's predictions on general text, in nats per token.

This module searches for the α that costs a given KL. That sets the default α and the end of the
app's α slider, and gives two steerings the same cost so that they can be compared.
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
_MAX_TRIALS = 8  # The most values of α that one search tries.


@dataclass(frozen=True)
class AlphaRange:
    """α = ±`default` costs about DEFAULT_KL at most, and α = `limit` about LIMIT_KL."""

    default: float
    limit: float

    @property
    def step(self) -> float:
        """The slider's step: 0.1 for a default of 2.4, and 1 for a default of 24."""
        return float(10 ** (math.floor(math.log10(self.default)) - 1))


TRAINED_RANGE = AlphaRange(1.0, 2.0)
"""The range for vectors that are learned by training. They were trained at α = ±1."""


def kl(steering: Steering) -> float:
    """Return KL(plain ‖ steered) in nats a token, on general text with every position steered."""
    return damage(steering, general_text()).kl if steering.alpha else 0.0


def _range_key() -> object:
    """Return what a cached range depends on, apart from the model and the steering's vectors."""
    return "alpha range", DEFAULT_KL, LIMIT_KL, general_text()


def known_alpha_range(steering: Steering) -> AlphaRange | None:
    """Return `alpha_range` if that needs no measuring, and otherwise None."""
    if is_trained(steering.direction):
        return TRAINED_RANGE
    stored = recall(steering.at(1), _range_key(), any_precision=True)
    return AlphaRange(*stored) if stored else None


def alpha_range(steering: Steering) -> AlphaRange:
    """Find the default α and the limit for the steering's heads and vectors.

    Its own α plays no part, so the range is cached under the steering at α = 1. One cached range
    serves every floating-point precision, so that a link to the app that gives no α means the same
    on every device.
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

    The default must be cheap with either sign, because the app shows −α's answer beside +α's.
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
    """Search for an α whose KL is near `target`.

    It returns the largest α tried that costs at most a little more than that. If every one costs
    more, it returns the smallest.
    """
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
    power = 2.0  # For a small α, KL grows as α².
    while alpha not in kl_by_alpha and len(kl_by_alpha) < _MAX_TRIALS:
        cost = max(kl_at(alpha), 1e-9)  # The logarithm below needs a positive number.
        if kl_by_alpha:
            last_alpha, last_cost = list(kl_by_alpha.items())[-1]
            # If KL = c·α^power, the power is the slope of log KL against log α. It is kept between
            # 1 and 6, so that one odd trial cannot throw the search far off.
            slope = math.log(cost / last_cost) / math.log(alpha / last_alpha)
            power = min(max(slope, 1), 6)
        kl_by_alpha[alpha] = cost
        if abs(cost - target) <= within * target:
            break
        factor = (target / cost) ** (1 / power)
        alpha = rounded(alpha * min(factor, 10), digits)  # α grows at most tenfold in a step.
    return kl_by_alpha


def rounded(alpha: float, digits: int = 2) -> float:
    """Round to significant digits, and to no more than the largest α that is allowed."""
    return min(float(f"{alpha:.{digits}g}"), limits.ALPHA)
