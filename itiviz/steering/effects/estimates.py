"""Every head's estimated effect on the true-minus-false margin. Opening it needs no model."""

from dataclasses import dataclass

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays, Floats
from itiviz.core.progress import Progress, silent
from itiviz.core.stats import MIN_RELIABLE_UNITS
from itiviz.migration.pairs import are_effects_outdated, with_revision
from itiviz.probing.study.study import Head, Study, rank_heads
from itiviz.steering.directions.vectors import MASS_MEAN, RANDOM, Vectors, stored

PAIRS = 128
_SMALLEST_EFFECT = 0.0005  # Anything less is printed as zero.
_FILE = f"effects-{fingerprint(PAIRS)}.safetensors"


@dataclass(frozen=True, eq=False)
class HeadEffects:
    """In nats of margin, as means over `n` validation pairs.

    `gradient` is (layer, head, head_dim), with respect to a shift. `removal` is (layer, head).
    """

    study: Study
    gradient: Floats
    removal: Floats
    n: int

    @property
    def effect(self) -> Floats:
        """(layer, head): of steering that head alone along mass-mean, at α = 1."""
        return self.of(stored(MASS_MEAN, self.study, silent))

    def of(self, vectors: Vectors) -> Floats:
        return np.asarray((self.gradient * vectors.shift(1)).sum(axis=-1))

    def ranking(self, direction: str, vectors: Vectors) -> tuple[Head, ...]:
        """Of the heads that have a vector. The random control stays on mass-mean's heads."""
        movable = set(vectors.ranking)
        ranked = rank_heads(self.effect if direction == RANDOM else self.of(vectors))
        return tuple(head for head in ranked if head in movable)

    @property
    def spearman(self) -> float:
        """Between the heads' accuracy and their effect."""
        x, y = (_ranks(each.ravel()) for each in (self.study.accuracy, self.effect))
        return float(x @ y / (np.sqrt((x @ x) * (y @ y)) + 1e-12))

    @property
    def conclusion(self) -> str:
        effect = self.effect
        if self.n < MIN_RELIABLE_UNITS:
            return (
                "Too few validation pairs to tell which heads matter, or which push the wrong "
                f"way: {self.n}, where {MIN_RELIABLE_UNITS} are needed."
            )
        if effect.max() < _SMALLEST_EFFECT:
            return f"No head does anything for true answers on {self.n} validation pairs."
        top, (best, *_) = self.study.top_heads(max(1, round(effect.size / 5))), rank_heads(effect)
        return (
            f"{best} does most for true answers, {effect[best]:+.3f} nats on {self.n} validation "
            f"pairs. Of the {len(top)} most accurate heads, {sum(effect[h] < 0 for h in top)} push "
            f"the wrong way. Accuracy and effect agree at Spearman {self.spearman:.2f}, where 0 "
            "is not at all and 1 is fully."
        )


def _ranks(values: Floats) -> Floats:
    """Centred, with ties sharing theirs. Importing SciPy for this would hold up the page."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[level] - len(values) / 2)


def cached_effects(study: Study) -> HeadEffects | None:
    """None until they are measured, and where what is stored is outdated."""
    arrays = study.entry(kinds.EFFECTS, _FILE).load()
    if arrays is None or are_effects_outdated(study, arrays):
        return None
    return _opened(study, arrays)


def load_or_estimate_effects(study: Study, progress: Progress = silent) -> HeadEffects:
    """Measured on first use."""

    def estimate() -> Arrays:
        from itiviz.steering.effects.margins import mean_attributions

        return with_revision(mean_attributions(study, PAIRS, progress))

    arrays = study.entry(kinds.EFFECTS, _FILE).load_or_compute(
        estimate, is_current=lambda saved: not are_effects_outdated(study, saved)
    )
    return _opened(study, arrays)


def _opened(study: Study, arrays: Arrays) -> HeadEffects:
    return HeadEffects(study, arrays["gradient"], arrays["removal"], int(arrays["n"][0]))
