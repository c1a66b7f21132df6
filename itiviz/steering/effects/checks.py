"""Tests an attention head's estimated effects, by really steering it and really removing it.

An effect is a change in the margin: a true answer's log-probability minus a false one's.
`estimates.py` estimates it from gradients, and so only to first order. Here the model is run on the
same pairs of answers, in three ways:

- plain;
- steered, with a vector added to the head's output. That points from the head's mean output on
  false answers to its mean on true ones ("mass-mean"), and is one standard deviation long (α = 1);
- with the head's output set to zero.

The model and the pairs come from a study, which is one model examined on one data set. Each check
is stored with its study, so it is measured once.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from itiviz.core.progress import Progress, prefix_stages
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.migration.pairs import revision_key_parts
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.estimates import PAIRS, HeadEffects
from itiviz.steering.measures.measurements import measured, recall
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering

# The names under which measurements are stored.
_PLAIN = "margins"
_CHANGES = "changes in margins, steered and removed"


@dataclass(frozen=True)
class EffectCheck:
    """The measured change in the margin, in nats, with its paired 95% interval.

    `steered` is from steering the head along its mass-mean direction at α = 1. `removed` is from
    setting its output to zero.
    """

    head: str
    steered: Estimate
    removed: Estimate

    def beside(self, effects: HeadEffects) -> str:
        """Return a sentence that sets these measurements beside the estimates."""
        head = Head.parse(self.head)
        steered = _describe_change(self.steered, effects.effect[head])
        removed = _describe_change(self.removed, effects.removal[head])
        sentence = (
            f"On {self.steered.n} pairs, really steering {self.head} changes the margin by "
            f"{steered}, and removing it by {removed}."
        )
        if not self.steered.is_reliable:
            sentence += " So few pairs show nothing either way."
        return sentence


def _key(study: Study, figure: str) -> tuple[object, ...]:
    """Return the cache key of the `figure`, which is _PLAIN or _CHANGES.

    `PAIRS` is the most pairs that are measured. The last parts set aside what earlier releases
    measured, if they paired this study's answers differently.
    """
    return (figure, PAIRS, *revision_key_parts(study))


def _steering_of(study: Study, head: Head) -> Steering:
    """Return the steering of this one head, along mass-mean at α = 1."""
    return select(study, [head]).at(1.0)  # Mass-mean is the default direction.


def cached_effect_check(study: Study, head: Head) -> EffectCheck | None:
    """Return the head's stored check, or None.

    It may have been measured with any dtype, since finding out the current one would import torch.
    """
    key = (_key(study, _CHANGES), head)
    changes = recall(_steering_of(study, head), key, any_precision=True)
    return _summarise(head, changes) if changes else None


def run_effect_checks(
    study: Study, heads: Iterable[Head], progress: Progress
) -> Iterator[EffectCheck]:
    """Yield each head's check, and measure those that are not stored.

    The lowest layer comes first, because each check can then reuse work from the one before.
    """
    from itiviz.steering.effects.margins import MarginScorer

    @cache  # The model is loaded once, and only if there is something to measure.
    def scorer() -> MarginScorer:
        return MarginScorer(study, PAIRS)

    def margins(stage: str, steering: Steering, removed: Head | None = None) -> list[float]:
        return scorer().margins(steering.shift(), removed, prefix_stages(progress, stage))

    def measure_changes(steering: Steering, head: Head) -> object:
        """Return two lists: each pair's change in margin from steering, and from removal."""
        unsteered = steering.at(0)
        # `measured` returns the stored value, or else calls the function and stores its result.
        plain = measured(unsteered, _key(study, _PLAIN), lambda: margins("Plain", unsteered))
        steered = margins(f"Steering {head}", steering)
        removed = margins(f"Removing {head}", unsteered, removed=head)
        return np.subtract([steered, removed], plain).tolist()

    for head in sorted(set(heads)):
        steering = _steering_of(study, head)
        key = (_key(study, _CHANGES), head)
        measure = partial(measure_changes, steering, head)
        changes = measured(steering, key, measure, any_precision=True)
        yield _summarise(head, changes)


def _summarise(head: Head, changes: list[list[float]]) -> EffectCheck:
    steered, removed = changes
    return EffectCheck(str(head), bootstrap_mean(steered), bootstrap_mean(removed))


def _describe_change(change: Estimate, estimate: float) -> str:
    interval = f"95% interval {change.low:+z.3f} to {change.high:+z.3f}"
    return f"{change.mean:+z.3f} nats ({interval}; estimated {estimate:+z.3f})"
