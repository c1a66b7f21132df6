"""Testing a head's estimates, by really steering it and really removing it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress, within
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.migration.pairs import revision_key_parts
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.estimates import PAIRS, HeadEffects
from itiviz.steering.measures.measurements import measured, recall
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering

_PLAIN, _CHANGES = "margins", "changes in margins, steered and removed"


@dataclass(frozen=True)
class EffectCheck:
    """The margin's paired change, in nats: at α = 1 along mass-mean, and without the head."""

    head: str
    steered: Estimate
    removed: Estimate

    def beside(self, effects: HeadEffects) -> str:
        def both(real: Estimate, estimates: Floats) -> str:
            interval = f"95% interval {real.low:+.3f} to {real.high:+.3f}"
            estimate = estimates[Head.parse(self.head)]
            return f"{real.mean:+.3f} nats ({interval}; estimated {estimate:+.3f})"

        too_few = "" if self.steered.is_reliable else " So few pairs show nothing either way."
        return (
            f"On {self.steered.n} pairs, really steering {self.head} changes the margin by "
            f"{both(self.steered, effects.effect)}, and removing it by "
            f"{both(self.removed, effects.removal)}.{too_few}"
        )


def _key(study: Study, figure: str) -> tuple[object, ...]:
    return (figure, PAIRS, *revision_key_parts(study))


def _alone(study: Study, head: Head) -> Steering:
    return select(study, [head]).at(1.0)


def cached_effect_check(study: Study, head: Head) -> EffectCheck | None:
    """From any device, as the effects are. Asking which this one is would import torch."""
    changes = recall(_alone(study, head), (_key(study, _CHANGES), head), any_precision=True)
    return _check(head, changes) if changes else None


def run_effect_checks(
    study: Study, heads: Iterable[Head], progress: Progress
) -> Iterator[EffectCheck]:
    """Lowest layer first, as each then starts from the work of the one before."""
    from itiviz.steering.effects.margins import scorer

    scoring = cache(partial(scorer, study, PAIRS))

    def margins(name: str, steering: Steering, removed: Head | None = None) -> list[float]:
        return scoring()(steering.shift(), removed, within(progress, name))

    def changes(steering: Steering, head: Head) -> object:
        measure_plain = partial(margins, "Plain", steering.at(0))
        plain = measured(steering.at(0), _key(study, _PLAIN), measure_plain)
        steered = margins(f"Steering {head}", steering)
        removed = margins(f"Removing {head}", steering.at(0), head)
        return np.subtract([steered, removed], plain).tolist()

    for head in sorted(set(heads)):
        steering = _alone(study, head)
        measure = partial(changes, steering, head)
        what = _key(study, _CHANGES), head
        yield _check(head, measured(steering, what, measure, any_precision=True))


def _check(head: Head, changes: list[list[float]]) -> EffectCheck:
    return EffectCheck(str(head), *map(bootstrap_mean, np.array(changes)))
