"""Testing a head's estimates, by really steering it and really removing it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress, within
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.estimates import PAIRS, Effects
from itiviz.steering.measures.measurements import measured, recall
from itiviz.steering.shifts import Steering, select

_PLAIN, _CHANGED = ("margins", PAIRS), ("margins steered and removed", PAIRS)


@dataclass(frozen=True)
class Check:
    """The margin's paired change, in nats: at α = 1 along mass-mean, and without the head."""

    head: str
    steered: Estimate
    removed: Estimate

    def beside(self, effects: Effects) -> str:
        def both(real: Estimate, estimates: Floats) -> str:
            interval = f"95% interval {real.low:+.3f} to {real.high:+.3f}"
            estimate = estimates[Head.parse(self.head)]
            return f"{real.mean:+.3f} nats ({interval}; estimated {estimate:+.3f})"

        return (
            f"On {self.steered.n} pairs, really steering {self.head} changes the margin by "
            f"{both(self.steered, effects.effect)}, and removing it by "
            f"{both(self.removed, effects.removal)}."
        )


def _alone(study: Study, head: Head) -> Steering:
    return select(study, [head]).at(1.0)


def known_check(study: Study, head: Head) -> Check | None:
    steering = _alone(study, head)
    plain, changed = recall(steering.at(0), _PLAIN), recall(steering, (_CHANGED, head))
    return _check(head, plain, changed) if plain and changed else None


def checks(study: Study, heads: Iterable[Head], progress: Progress) -> Iterator[Check]:
    """Lowest layer first, as each then starts from the work of the one before."""
    from itiviz.steering.effects.margins import scorer

    scoring = cache(partial(scorer, study, PAIRS))

    def margins(name: str, steering: Steering, removed: Head | None = None) -> list[float]:
        return scoring()(steering.shift(), removed, within(progress, name))

    def both(steering: Steering, head: Head) -> list[list[float]]:
        steered = margins(f"Steering {head}", steering)
        return [steered, margins(f"Removing {head}", steering.at(0), head)]

    for head in sorted(set(heads)):
        steering = _alone(study, head)
        plain = measured(steering.at(0), _PLAIN, partial(margins, "Plain", steering.at(0)))
        changed = measured(steering, (_CHANGED, head), partial(both, steering, head))
        yield _check(head, plain, changed)


def _check(head: Head, plain: list[float], changed: list[list[float]]) -> Check:
    return Check(str(head), *map(bootstrap_mean, np.subtract(changed, plain)))
