"""Fits a probe and the steering directions for every attention head, one layer at a time.

This is Inference-Time Intervention (Li, Patel, Viégas, Pfister and Wattenberg, arXiv 2306.03341).
The input is each head's activation (its output at the last token) on texts that are labelled true
or false. To steer a head is to add a vector to that output. For each head:

1. Fit a probe, which is a logistic regression, on the training rows. θ is its weight vector,
   scaled to length 1.
2. Score the probe on the validation rows and on the test rows.
3. Find three unit directions to steer along: "mass-mean", which runs from the mean of the false
   rows to the mean of the true ones; "probe", which is θ; and "random", as a control.
4. Measure σ, the standard deviation of the activations along each direction.
5. Repeat steps 1 and 2 on shuffled labels, to show what accuracy luck alone gives.
6. Fit θ′, the best probe that is orthogonal to θ, as a second axis for plots.

The formulas are in `logistic.py` and `geometry.py`. `x` is always one layer's activations, of shape
(head, example, head_dim).
"""

from dataclasses import dataclass

import numpy as np
import torch

from itiviz.core.arrays import Booleans, Floats
from itiviz.core.progress import Progress
from itiviz.models.device import fitting_device
from itiviz.probing.probes.geometry import mass_mean, random_direction, sigma, unit
from itiviz.probing.probes.logistic import (
    fit_logistic,
    orthogonal_probe,
    probe_accuracy,
    probe_loss,
)
from itiviz.probing.study.activations import Activations, by_layer
from itiviz.probing.study.splits import Split


@dataclass(frozen=True)
class Targets:
    """Each row's real label, its shuffled label, and whether it trains, validates or tests."""

    labels: Booleans
    shuffled: Booleans
    split: Split


def fit_heads(
    activations: Activations, targets: Targets, seed: int, progress: Progress
) -> dict[str, Floats]:
    """Run `fit_layer` on every stored layer. Each array that it returns gains a layer axis."""
    rng = np.random.default_rng(seed)
    return by_layer(activations, lambda x: fit_layer(x, targets, rng), "Fitting probes", progress)


def fit_layer(x: Floats, targets: Targets, rng: np.random.Generator) -> dict[str, Floats]:
    """Run all six steps on one layer, and return the arrays by the names they are saved under.

    Of shape (head, head_dim): `weight`, `theta_prime`, and `direction.NAME` for each direction.
    Of shape (head,): `intercept`, `sigma.NAME`, `validation_loss`, and the accuracies `validation`,
    `test`, `shuffled_validation` and `shuffled_test`.
    """
    split = targets.split
    arrays = fit_for_steering(x, targets.labels, split, rng)

    shuffled = fit_and_score_probes(x, targets.shuffled, split)
    arrays["shuffled_validation"] = shuffled["validation"]
    arrays["shuffled_test"] = shuffled["test"]

    train_x, train_labels = _rows_as_tensors(x, targets.labels, split.train)
    theta = torch.from_numpy(arrays["direction.probe"]).to(train_x.device)
    arrays["theta_prime"] = orthogonal_probe(train_x, train_labels, theta).cpu().numpy()
    return arrays


def fit_for_steering(
    x: Floats, labels: Booleans, split: Split, rng: np.random.Generator
) -> dict[str, Floats]:
    """Run steps 1 to 4, which are all that steering needs.

    The mass-mean direction and σ use the training and the validation rows, never the test rows.
    """
    arrays = fit_and_score_probes(x, labels, split)
    seen_x = x[:, split.seen]  # The training and the validation rows.
    directions = {
        "mass-mean": mass_mean(seen_x, labels[split.seen]),
        "probe": unit(arrays["weight"]),
        "random": random_direction(seen_x, rng),
    }
    for name, direction in directions.items():
        arrays[f"direction.{name}"] = direction
        arrays[f"sigma.{name}"] = sigma(seen_x, direction)
    return arrays


def fit_and_score_probes(x: Floats, labels: Booleans, split: Split) -> dict[str, Floats]:
    """Run steps 1 and 2: fit each head's probe on training rows, and score it on the others."""
    weight, intercept = fit_logistic(*_rows_as_tensors(x, labels, split.train))
    validation_x, validation_labels = _rows_as_tensors(x, labels, split.validation)
    test_x, test_labels = _rows_as_tensors(x, labels, split.test)
    tensors = {
        "weight": weight,
        "intercept": intercept,
        "validation": probe_accuracy(validation_x, validation_labels, weight, intercept),
        "test": probe_accuracy(test_x, test_labels, weight, intercept),
        "validation_loss": probe_loss(validation_x, validation_labels, weight, intercept),
    }
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def held_out_accuracy(x: Floats, labels: Booleans, fitted_on: Booleans) -> Floats:
    """Fit each head's probe on some rows, and return its accuracy on all the others, as (head,)."""
    weight, intercept = fit_logistic(*_rows_as_tensors(x, labels, fitted_on))
    other_x, other_labels = _rows_as_tensors(x, labels, ~fitted_on)
    return probe_accuracy(other_x, other_labels, weight, intercept).cpu().numpy()


def _rows_as_tensors(
    x: Floats, labels: Booleans, rows: Booleans
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the chosen rows' activations and labels, on the device where probes are fitted."""
    device = fitting_device()
    chosen_x = torch.from_numpy(x).index_select(1, torch.from_numpy(np.flatnonzero(rows)))
    chosen_labels = torch.from_numpy(labels[rows])
    return chosen_x.to(device), chosen_labels.to(device)
