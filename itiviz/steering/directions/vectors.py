"""What every direction comes to: a vector for each head and each side of α."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays, Floats
from itiviz.core.progress import Progress, silent
from itiviz.probing.probes.geometry import random_direction, sigma
from itiviz.probing.study.activations import by_layer
from itiviz.probing.study.study import Head, Study

MASS_MEAN = "mass-mean"
RANDOM = "random"


@dataclass(frozen=True, eq=False)
class Vectors:
    """`true` and `false` are (layer, head, head_dim). `ranking` has the heads to push first.

    `scale` is (layer, head): the length of a step of α. Without it, α = ±1 adds the vectors.
    """

    true: Floats
    false: Floats
    ranking: tuple[Head, ...]
    scale: Floats | None = None

    def shift(self, alpha: float) -> Floats:
        """Each side scales its own vectors, and the two meet at zero."""
        size = abs(alpha) if self.scale is None else (abs(alpha) * self.scale)[..., None]
        return np.asarray(size * (self.false if alpha < 0 else self.true), dtype=np.float32)

    def top_heads(self, k: int) -> tuple[Head, ...]:
        """Beyond the ranked heads come the others, which have no vector."""
        every = (Head(*head) for head in np.ndindex(self.true.shape[:2]))
        return tuple(dict.fromkeys((*self.ranking, *every)))[:k]


def in_sigma(study: Study, direction: Floats, spread: Floats) -> Vectors:
    """ITI's shift, α·σ·direction, on the most accurate heads first."""
    return Vectors(direction, -direction, study.top_heads(study.accuracy.size), spread)


def stored(name: str, study: Study, progress: Progress) -> Vectors:
    """A direction that every study has from its build."""
    return in_sigma(study, study.array(f"direction.{name}"), study.array(f"sigma.{name}"))


def fitted(
    study: Study,
    name: str,
    fit: Callable[[Floats], Floats],
    progress: Progress,
    settings: object = None,
) -> Vectors:
    """A direction that is fitted on first use, and kept under its name and `settings`.

    `fit` makes unit (head, head_dim) of a layer's (head, example, head_dim).
    """

    def with_sigma(x: Floats) -> Arrays:
        return {"direction": (found := fit(x)), "sigma": sigma(x[:, study.split.seen], found)}

    every_layer = partial(by_layer, study.activations, with_sigma, "Fitting directions", progress)
    suffix = "" if settings is None else f"-{fingerprint(settings)}"
    entry = study.entry(kinds.DIRECTIONS, f"{name}{suffix}.safetensors")
    arrays = entry.load_or_compute(every_layer)
    return in_sigma(study, arrays["direction"], arrays["sigma"])


def random_draw(study: Study, draw: int, progress: Progress = silent) -> Vectors:
    """A control's random direction, which is the same for every study of a model."""
    rng = np.random.default_rng([1, draw])
    return fitted(study, f"random-{draw}", lambda x: random_direction(x, rng), progress)
