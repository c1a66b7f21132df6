"""Contrast-consistent search (Burns et al., arXiv 2212.03827), for many heads at once."""

from collections import defaultdict
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core.arrays import Booleans, Floats, Integers
from itiviz.core.progress import Progress
from itiviz.data.dataset import Dataset
from itiviz.probing.probes.geometry import mass_mean, unit
from itiviz.probing.study.study import Study
from itiviz.steering.directions.vectors import Vectors, fitted

if TYPE_CHECKING:
    from torch import Tensor

MAX_PAIRS = 1_000
_STARTS, _STEPS, _RATE, _DECAY = 4, 150, 0.05, 1e-3


def ccs(study: Study, progress: Progress) -> Vectors:
    rng, seen = np.random.default_rng([1, 0]), study.split.seen
    pairs = cache(partial(contrast_pairs, study.dataset, seen, rng))

    def fit(x: Floats) -> Floats:
        return toward_true(ccs_direction(x[:, pairs()], rng), x[:, seen], study.dataset.truth[seen])

    return fitted(study, "ccs", fit, progress, ccs_settings(study))


def ccs_settings(study: Study) -> object:
    return MAX_PAIRS, _STARTS, _STEPS, _RATE, _DECAY


def contrast_pairs(dataset: Dataset, rows: Booleans, rng: np.random.Generator) -> Integers:
    """(pair, 2) row numbers: one true and one false answer to each question, or a minimal pair.

    Statements, and answers that have no counterpart, are paired at random.
    """
    sides: defaultdict[int, dict[bool, int]] = defaultdict(dict)
    for row in rng.permutation(np.flatnonzero(rows)).tolist():
        sides[int(dataset.units[row])][bool(dataset.truth[row])] = row
    pairs = [(side[True], side[False]) for side in sides.values() if len(side) == 2]
    lone = [side for side in sides.values() if len(side) == 1]
    true, false = ([side[label] for side in lone if label in side] for label in (True, False))
    return np.array([*pairs, *zip(true, false, strict=False)][:MAX_PAIRS])


def ccs_loss(p: "Tensor", q: "Tensor") -> "Tensor":
    """Exactly one of a pair is true. Symmetric, so which one it is stays unknown."""
    return (p + q - 1) ** 2 + p.minimum(q) ** 2


def ccs_direction(pairs: Floats, rng: np.random.Generator) -> Floats:
    """(head, head_dim) from (head, pair, 2, head_dim), of the best of a few starts. Unsigned.

    Both sides are centred together, as centring each on its own mean would use the labels.
    """
    import torch

    x = torch.from_numpy(pairs).flatten(1, 2)
    x = x - x.mean(dim=1, keepdim=True)
    x = torch.nn.functional.pad(
        x / x.std(dim=(1, 2), keepdim=True).clamp(min=1e-12), (0, 1), value=1
    )
    start = rng.standard_normal((len(x), x.shape[-1], _STARTS), dtype=np.float32)
    weight = torch.from_numpy(start).div(x.shape[-1] ** 0.5).requires_grad_()
    optimiser = torch.optim.Adam([weight], _RATE, weight_decay=_DECAY)

    def losses() -> "Tensor":
        return ccs_loss(*torch.sigmoid(x @ weight).unflatten(1, (-1, 2)).unbind(2)).mean(dim=1)

    with torch.enable_grad():
        for _ in range(_STEPS):
            optimiser.zero_grad()
            losses().sum().backward()
            optimiser.step()
    return unit(weight.detach()[range(len(x)), :-1, losses().argmin(dim=1)].numpy())


def toward_true(direction: Floats, x: Floats, labels: Booleans) -> Floats:
    """The labels give the direction its sign, and nothing else."""
    agreement = (direction * mass_mean(x, labels)).sum(axis=-1, keepdims=True)
    return np.where(agreement < 0, -direction, direction)
