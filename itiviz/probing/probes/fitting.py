"""From activations to everything a study stores about its heads, one layer at a time."""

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
    """Each row's real label, its shuffled label and its split."""

    labels: Booleans
    shuffled: Booleans
    split: Split


def fit_heads(
    activations: Activations, targets: Targets, seed: int, progress: Progress
) -> dict[str, Floats]:
    rng = np.random.default_rng(seed)
    return by_layer(activations, lambda x: fit_layer(x, targets, rng), "Fitting probes", progress)


def fit_layer(x: Floats, targets: Targets, rng: np.random.Generator) -> dict[str, Floats]:
    """Every array that a study keeps of one layer, by name.

    (head, head_dim): `weight`, `theta_prime`, and `direction.NAME` for each direction but CCS.
    (head,): `intercept`, `sigma.NAME`, `validation_loss`, and the accuracies `validation`,
    `test`, `shuffled_validation` and `shuffled_test`.
    """
    split = targets.split
    fitted = fit_for_steering(x, targets.labels, split, rng)
    control = fit_and_score_probes(x, targets.shuffled, split)
    fitted["shuffled_validation"] = control["validation"]
    fitted["shuffled_test"] = control["test"]
    train = _rows(x, targets.labels, split.train)
    theta = torch.from_numpy(fitted["direction.probe"]).to(train[0].device)
    fitted["theta_prime"] = orthogonal_probe(*train, theta).cpu().numpy()
    return fitted


def fit_for_steering(
    x: Floats, labels: Booleans, split: Split, rng: np.random.Generator
) -> dict[str, Floats]:
    """Probes see training rows; directions and σ see training and validation rows."""
    fitted = fit_and_score_probes(x, labels, split)
    seen = x[:, split.seen]
    directions = {
        "mass-mean": mass_mean(seen, labels[split.seen]),
        "probe": unit(fitted["weight"]),
        "random": random_direction(seen, rng),
    }
    for name, direction in directions.items():
        fitted[f"direction.{name}"] = direction
        fitted[f"sigma.{name}"] = sigma(seen, direction)
    return fitted


def fit_and_score_probes(x: Floats, labels: Booleans, split: Split) -> dict[str, Floats]:
    """Each head's probe, fitted on training rows, and its accuracy on the other two splits."""
    weight, intercept = fit_logistic(*_rows(x, labels, split.train))
    fitted = {"weight": weight, "intercept": intercept}
    for name in ("validation", "test"):
        fitted[name] = probe_accuracy(*_rows(x, labels, getattr(split, name)), weight, intercept)
    fitted["validation_loss"] = probe_loss(*_rows(x, labels, split.validation), weight, intercept)
    return {name: array.cpu().numpy() for name, array in fitted.items()}


def _rows(x: Floats, labels: Booleans, rows: Booleans) -> tuple[torch.Tensor, torch.Tensor]:
    device, chosen = fitting_device(), x.compress(rows, axis=1)
    return torch.from_numpy(chosen).to(device), torch.from_numpy(labels[rows]).to(device)
