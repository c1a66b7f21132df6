"""Arrays that few people need, fitted on first use and then kept with the study."""

import numpy as np

from itiviz.cache import tensors
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.progress import Progress, silent
from itiviz.probing.activations import by_layer
from itiviz.probing.directions import Direction, random_direction, sigma
from itiviz.probing.pointwise import coordinate_weights
from itiviz.probing.study import Study


def direction_and_sigma(
    study: Study, name: Direction, draw: int = 0, progress: Progress = silent
) -> tuple[Floats, Floats]:
    """Each `draw` above 0 is another random direction, the same for every study of a model."""
    if name != "ccs" and not draw:
        return study.array(f"direction.{name}"), study.array(f"sigma.{name}")
    file = f"random-{draw}.safetensors" if draw else "ccs.safetensors"
    arrays = tensors.kept(study.folder / file, lambda: _fitted(study, draw, progress))
    return arrays["direction"], arrays["sigma"]


def _fitted(study: Study, draw: int, progress: Progress) -> dict[str, Floats]:
    from itiviz.probing import ccs

    rng, seen = np.random.default_rng([1, draw]), study.split.seen
    pairs = None if draw else ccs.contrast_pairs(study.dataset, seen, rng)

    def fit(x: Floats) -> dict[str, Floats]:
        if pairs is None:
            direction = random_direction(x, rng)
        else:
            unsigned = ccs.ccs_direction(x[:, pairs], rng)
            direction = ccs.toward_true(unsigned, x[:, seen], study.dataset.truth[seen])
        return {"direction": direction, "sigma": sigma(x[:, seen], direction)}

    return by_layer(study.activations, fit, "Measuring σ" if draw else "Fitting CCS", progress)


def top_coordinates(study: Study, k: int, progress: Progress = silent) -> Booleans:
    """(layer, head, head_dim): as many coordinates as K heads have, by absolute weight."""
    path = study.folder / "pointwise.safetensors"
    weight = tensors.kept(path, lambda: {"weight": coordinate_weights(study, progress)})["weight"]
    chosen = np.zeros(weight.shape, dtype=bool)
    chosen.flat[np.argsort(-np.abs(weight), axis=None, kind="stable")[: k * weight.shape[-1]]] = (
        True
    )
    return chosen
