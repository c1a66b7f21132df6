"""Contrast-consistent search, or CCS (Burns et al., arXiv 2212.03827), for many heads at once.

In each attention head's output, it finds a direction that runs from false answers to true ones,
without being told which answers are true. The outputs come from a study, which has saved them for
one model on one data set.

1. Pair a true and a false answer to each question.
2. Train a linear classifier whose probabilities for the two add up to 1, and are far from a half.
3. Do so from a few random starts, and keep the classifier with the lowest loss.
4. Point its weight toward the true answers. Only here does it matter which of a pair is true.
"""

from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core.arrays import Booleans, Floats, Integers
from itiviz.core.progress import Progress
from itiviz.data.dataset import Dataset
from itiviz.probing.probes.geometry import mass_mean, unit
from itiviz.probing.study.study import Study
from itiviz.steering.directions.vectors import Vectors, load_or_fit_direction

if TYPE_CHECKING:
    from torch import Tensor

MAX_PAIRS = 1_000
_STARTS = 4
_STEPS = 150
_LEARNING_RATE = 0.05
_WEIGHT_DECAY = 1e-3


def ccs(study: Study, progress: Progress) -> Vectors:
    """Return a study's CCS directions. They are fitted on first use, never on its test rows."""
    rng = np.random.default_rng([1, 0])  # A fixed seed.
    seen = study.split.seen  # The training and the validation rows.

    @cache  # The pairs are drawn once for all layers, and only if there is something to fit.
    def pairs() -> Integers:
        return contrast_pairs(study.dataset, seen, rng)

    def fit_layer(x: Floats) -> Floats:
        direction = ccs_direction(x[:, pairs()], rng)
        return toward_true(direction, x[:, seen], study.dataset.truth[seen])

    return load_or_fit_direction(study, "ccs", fit_layer, progress, ccs_settings(study))


def ccs_settings(study: Study) -> object:
    """Return the settings that the directions depend on, for the cache keys of stored results."""
    return MAX_PAIRS, _STARTS, _STEPS, _LEARNING_RATE, _WEIGHT_DECAY


def contrast_pairs(dataset: Dataset, rows: Booleans, rng: np.random.Generator) -> Integers:
    """Return the indices of a true and a false row for each pair, as (pair, 2).

    Each unit (a question, or two near copies with opposite labels) gives one pair, drawn from its
    `rows`. Units that have only one label, as statements do, are paired with each other at random.
    """
    # Later rows overwrite earlier ones, so each unit is left with one random row for each label.
    row_by_label: defaultdict[int, dict[bool, int]] = defaultdict(dict)
    for row in rng.permutation(np.flatnonzero(rows)).tolist():
        row_by_label[int(dataset.units[row])][bool(dataset.truth[row])] = row

    pairs = []
    lone_true = []
    lone_false = []
    for unit_rows in row_by_label.values():
        if len(unit_rows) == 2:
            pairs.append((unit_rows[True], unit_rows[False]))
        elif True in unit_rows:
            lone_true.append(unit_rows[True])
        else:
            lone_false.append(unit_rows[False])
    pairs.extend(zip(lone_true, lone_false, strict=False))
    return np.array(pairs[:MAX_PAIRS])


def ccs_loss(p: "Tensor", q: "Tensor") -> "Tensor":
    """Return the loss of a pair's two probabilities. It is zero if one is 1 and the other is 0."""
    inconsistency = (p + q - 1) ** 2
    lack_of_confidence = p.minimum(q) ** 2
    return inconsistency + lack_of_confidence


def ccs_direction(pairs: Floats, rng: np.random.Generator) -> Floats:
    """Run steps 2 and 3 on activations of shape (head, pair, 2, head_dim).

    Returns unit vectors as (head, head_dim), of arbitrary sign.
    """
    import torch

    # Both sides are centred together, as centring each on its own mean would use the labels.
    x = torch.from_numpy(pairs).flatten(1, 2)  # (head, pair × 2, head_dim)
    x = x - x.mean(dim=1, keepdim=True)
    x = x / x.std(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    x = torch.nn.functional.pad(x, (0, 1), value=1)  # The last weight is the intercept.

    head_count, _, width = x.shape
    initial = rng.standard_normal((head_count, width, _STARTS), dtype=np.float32)
    weight = torch.from_numpy(initial).div(width**0.5).requires_grad_()
    optimiser = torch.optim.Adam([weight], _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)

    def losses() -> "Tensor":
        """Return the mean loss over the pairs, as (head, start)."""
        probabilities = torch.sigmoid(x @ weight).unflatten(1, (-1, 2))  # (head, pair, 2, start)
        first, second = probabilities.unbind(2)
        return ccs_loss(first, second).mean(dim=1)

    with torch.enable_grad():
        for _ in range(_STEPS):
            optimiser.zero_grad()
            losses().sum().backward()
            optimiser.step()
    best_start = losses().argmin(dim=1)
    best_weight = weight.detach()[range(head_count), :-1, best_start]  # Without the intercept.
    return unit(best_weight.numpy())


def toward_true(direction: Floats, x: Floats, labels: Booleans) -> Floats:
    """Flip each head's direction if the false examples lie further along it than the true ones."""
    false_mean_to_true_mean = mass_mean(x, labels)
    agreement = (direction * false_mean_to_true_mean).sum(axis=-1, keepdims=True)
    return np.where(agreement < 0, -direction, direction)
