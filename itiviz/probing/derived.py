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
    if draw:
        path = study.folder / f"random-{draw}.safetensors"
        arrays = tensors.kept(path, lambda: _random(study, draw, progress))
    elif name == "ccs":
        arrays = tensors.kept(study.folder / "ccs.safetensors", lambda: _ccs(study, progress))
    else:
        return study.array(f"direction.{name}"), study.array(f"sigma.{name}")
    return arrays["direction"], arrays["sigma"]


def _random(study: Study, draw: int, progress: Progress) -> dict[str, Floats]:
    rng, seen = np.random.default_rng([1, draw]), study.split.seen

    def fit(x: Floats) -> dict[str, Floats]:
        direction = random_direction(x, rng)
        return {"direction": direction, "sigma": sigma(x[:, seen], direction)}

    return by_layer(study.activations, fit, "Measuring σ", progress)


def _ccs(study: Study, progress: Progress) -> dict[str, Floats]:
    from itiviz.probing import ccs

    rng, seen = np.random.default_rng([1, 0]), study.split.seen
    pairs = ccs.contrast_pairs(study.dataset, seen, rng)

    def fit(x: Floats) -> dict[str, Floats]:
        unsigned = ccs.ccs_direction(x[:, pairs], rng)
        direction = ccs.toward_true(unsigned, x[:, seen], study.dataset.truth[seen])
        return {"direction": direction, "sigma": sigma(x[:, seen], direction)}

    return by_layer(study.activations, fit, "Fitting CCS", progress)


def top_coordinates(study: Study, k: int, progress: Progress = silent) -> Booleans:
    """(layer, head, head_dim): as many coordinates as K heads have, by absolute weight."""
    path = study.folder / "pointwise.safetensors"
    weight = tensors.kept(path, lambda: {"weight": coordinate_weights(study, progress)})["weight"]
    ranking = np.argsort(-np.abs(weight), axis=None, kind="stable")
    chosen = np.zeros(weight.shape, dtype=bool)
    chosen.flat[ranking[: k * weight.shape[-1]]] = True
    return chosen
