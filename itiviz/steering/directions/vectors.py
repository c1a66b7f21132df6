"""The vectors that steering adds to a model's attention heads.

Inference-Time Intervention (Li, Patel, Viégas, Pfister and Wattenberg, arXiv 2306.03341) adds the
shift α·σ·direction to a head. The direction is a unit vector that points toward true answers, σ is
the standard deviation of the head's activations along it, and the user chooses the strength α.

`Vectors` holds all of that but α. The functions below get it from a study, which holds one model's
activations (the heads' outputs) on a data set, and for each head a probe: a linear classifier of
true and false rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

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
    """What can be added to every head, toward true answers and toward false ones.

    Attributes:
        true: (layer, head, head_dim). Used when α is positive.
        false: The same for a negative α. It is −`true`, except for learned offsets, which are
            vectors that were trained by gradients, separately for each sign.
        ranking: The heads that have a vector, in the order in which they are chosen for steering.
        scale: σ, as (layer, head). Learned offsets have none, as α = ±1 adds them as they are.
    """

    true: Floats
    false: Floats
    ranking: tuple[Head, ...]
    scale: Floats | None = None

    def shift(self, alpha: float) -> Floats:
        """Return |α|·σ times the vectors on α's side, as float32 (layer, head, head_dim)."""
        direction = self.false if alpha < 0 else self.true
        if self.scale is None:
            return np.asarray(abs(alpha) * direction, dtype=np.float32)
        lengths = abs(alpha) * self.scale
        return np.asarray(lengths[..., None] * direction, dtype=np.float32)

    def top_heads(self, k: int) -> tuple[Head, ...]:
        """Return the first `k` ranked heads. If there are too few, heads with no vector follow."""
        all_heads = tuple(Head(layer, head) for layer, head in np.ndindex(self.true.shape[:2]))
        in_order = dict.fromkeys((*self.ranking, *all_heads))
        return tuple(in_order)[:k]


def stored_direction(name: str, study: Study, progress: Progress) -> Vectors:
    """Return one of the three directions that are fitted when a study is built.

    "mass-mean" runs from the false rows' mean activation to the true rows', "probe" is the probe's
    weight, and "random" is a control. `progress` is unused: every direction's loader takes one.
    """
    return _as_vectors(study, study.array(f"direction.{name}"), study.array(f"sigma.{name}"))


def load_or_fit_direction(
    study: Study,
    name: str,
    fit: Callable[[Floats], Floats],
    progress: Progress,
    settings: object = None,
) -> Vectors:
    """Return a direction that is fitted on first use, and stored under its name and `settings`.

    `fit` takes one layer's activations as (head, example, head_dim), and returns unit vectors as
    (head, head_dim). σ is then measured on the training and validation rows.
    """

    def fit_layer(x: Floats) -> Arrays:
        direction = fit(x)
        return {"direction": direction, "sigma": sigma(x[:, study.split.seen], direction)}

    def fit_all_layers() -> Arrays:
        return by_layer(study.activations, fit_layer, "Fitting directions", progress)

    suffix = "" if settings is None else f"-{fingerprint(settings)}"
    entry = study.entry(kinds.DIRECTIONS, f"{name}{suffix}.safetensors")
    arrays = entry.load_or_compute(fit_all_layers)
    return _as_vectors(study, arrays["direction"], arrays["sigma"])


def random_draw(study: Study, draw: int, progress: Progress = silent) -> Vectors:
    """Return random direction number `draw`, as a control. All studies of a model share it."""
    rng = np.random.default_rng([1, draw])
    name = f"random-{draw}"
    return load_or_fit_direction(study, name, lambda x: random_direction(x, rng), progress)


def _as_vectors(study: Study, direction: Floats, std: Floats) -> Vectors:
    """Return a direction and its σ as `Vectors`, with the heads ranked by probe accuracy."""
    ranking = study.top_heads(study.accuracy.size)
    return Vectors(true=direction, false=-direction, ranking=ranking, scale=std)
