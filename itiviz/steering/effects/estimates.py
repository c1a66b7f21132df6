"""Estimates how much each attention head moves the model toward true answers.

The figure is the margin: a true answer's log-probability minus a false one's, in nats.

1. Take one pair of a true and a false answer for each of a study's validation questions.
2. Compute the mean gradient of the margin with respect to every head's output (`margins.py`).
3. A head's "effect" is that gradient times the vector that steering would add to its output.
4. Its "removal", the change from setting its output to zero, is −gradient × output.

A study has a probe for each head of one model: a classifier that tells one data set's true answers
from its false ones by that head's output. The gradients are stored with the study, so later uses
need no model.
"""

from dataclasses import dataclass

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays, Floats
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import MIN_RELIABLE_UNITS, spearman
from itiviz.migration.pairs import are_effects_outdated, with_revision
from itiviz.probing.study.study import Head, Study, rank_heads
from itiviz.steering.directions.vectors import MASS_MEAN, RANDOM, Vectors, stored_direction

PAIRS = 128  # The most pairs that are measured.
_SMALLEST_EFFECT = 0.0005  # Anything less is printed as zero.
_FILE = f"effects-{fingerprint(PAIRS)}.safetensors"


def first_order_effect(gradient: Floats, shift: Floats) -> Floats:
    """Return the estimated change in the margin from adding `shift` to each head on its own.

    Both inputs are (layer, head, head_dim), and the result is (layer, head).
    """
    return np.asarray((gradient * shift).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class HeadEffects:
    """Every head's estimated effects on the margin, in nats, as means over `n` pairs.

    `gradient` is (layer, head, head_dim), and `removal` is (layer, head).
    """

    study: Study
    gradient: Floats
    removal: Floats
    n: int

    @property
    def effect(self) -> Floats:
        """The effect of steering each head along its mass-mean direction, as (layer, head).

        That runs from the head's mean output on false answers to its mean on true ones. `shift(1)`
        is a step of one standard deviation along it.
        """
        mass_mean = stored_direction(MASS_MEAN, self.study, silent)
        return first_order_effect(self.gradient, mass_mean.shift(1))

    def ranking(self, direction: str, vectors: Vectors) -> tuple[Head, ...]:
        """Rank the heads that have one of these `vectors`, by the effect of steering along it.

        The random direction is a control, so it gets the same heads as mass-mean.
        """
        if direction == RANDOM:
            effect = self.effect
        else:
            effect = first_order_effect(self.gradient, vectors.shift(1))
        heads_with_vectors = set(vectors.ranking)
        return tuple(head for head in rank_heads(effect) if head in heads_with_vectors)

    @property
    def spearman(self) -> float:
        """The rank correlation between the heads' probe accuracy and their effect."""
        return spearman(self.study.accuracy.ravel(), self.effect.ravel())

    @property
    def conclusion(self) -> str:
        """A few sentences on which head matters most, and whether the accurate heads help."""
        effect = self.effect
        wanted = self.study.poles.wanted
        if self.n < MIN_RELIABLE_UNITS:
            return (
                "Too few validation pairs to tell which heads matter, or which push the wrong "
                f"way: {self.n}, where {MIN_RELIABLE_UNITS} are needed."
            )
        if effect.max() < _SMALLEST_EFFECT:
            return f"No head does anything for {wanted} answers on {self.n} validation pairs."
        best = rank_heads(effect)[0]
        top_fifth = self.study.top_heads(max(1, round(effect.size / 5)))
        wrong_way = sum(effect[head] < 0 for head in top_fifth)
        return (
            f"{best} does most for {wanted} answers, {effect[best]:+.3f} nats on {self.n} "
            f"validation pairs. Of the {len(top_fifth)} most accurate heads, {wrong_way} push the "
            "wrong way. "
            f"Accuracy and effect agree at Spearman {self.spearman:.2f}, where 0 is not at all "
            "and 1 is fully."
        )


def cached_effects(study: Study) -> HeadEffects | None:
    """Return the study's stored effects, or None if they are missing or outdated.

    They are outdated if an earlier release measured them on other pairs or other tokens.
    """
    arrays = study.entry(kinds.EFFECTS, _FILE).load()
    if arrays is None or are_effects_outdated(study, arrays):
        return None
    return _from_arrays(study, arrays)


def load_or_estimate_effects(study: Study, progress: Progress = silent) -> HeadEffects:
    """Return the study's effects. Unless they are stored, this loads the model to estimate them."""

    def estimate() -> Arrays:
        from itiviz.steering.effects.margins import mean_attributions

        # `with_revision` marks the arrays as made from this release's pairs.
        return with_revision(mean_attributions(study, PAIRS, progress))

    arrays = study.entry(kinds.EFFECTS, _FILE).load_or_compute(
        estimate, is_current=lambda saved: not are_effects_outdated(study, saved)
    )
    return _from_arrays(study, arrays)


def _from_arrays(study: Study, arrays: Arrays) -> HeadEffects:
    return HeadEffects(study, arrays["gradient"], arrays["removal"], int(arrays["n"][0]))
