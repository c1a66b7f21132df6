"""Logistic probes: one logistic regression for each attention head, all fitted in one batch.

Each tells true texts from false ones by its head's output. Those outputs `x` are
(head, example, head_dim), and the boolean `labels` are (example,). A test checks that the fit
equals scikit-learn's `LogisticRegression`. A loop over that is several times slower.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad, softplus

_MAX_STEPS = 200
_STEPS_PER_HESSIAN = 10
_MAX_HALVINGS = 20
_TOLERANCE = 1e-4  # Fitting stops once no head's loss is expected to fall by this much.


def fit_logistic(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Fit L2 logistic regression (C = 1, with an unpenalised intercept).

    The loss is Σ softplus(−margin) + |weight|²/2, where an example's margin is its logit, negated
    if its label is false. Returns the weights as (head, head_dim) and the intercepts as (head,).

    The method is conjugate gradients, preconditioned by the Hessian. It takes about as few steps
    as Newton's method, but most heads need only one Hessian, which is the costly part of a step.
    """
    head_count, example_count, head_dim = x.shape
    # Centring makes the Hessian better conditioned, and does not change the best weights.
    mean = x.mean(dim=1, keepdim=True)
    features = x.new_ones(head_count, example_count, head_dim + 1)  # The last is the intercept's.
    torch.sub(x, mean, out=features[..., :-1])
    penalty = pad(x.new_ones(head_dim), (0, 1))  # 1 for each weight, and 0 for the intercept.
    signs = 2 * labels.to(x) - 1  # +1 for true, and −1 for false.

    parameters = x.new_zeros(head_count, head_dim + 1)
    margins = x.new_zeros(head_count, example_count)
    search: _Search | None = None
    for step in range(_MAX_STEPS):
        p_wrong = torch.sigmoid(-margins)
        gradient = penalty * parameters - _matvec(features.mT, signs * p_wrong)
        curvature = p_wrong * (1 - p_wrong)
        if step % _STEPS_PER_HESSIAN == 0:
            cholesky = _factored_hessian(features, curvature, penalty)
            search = None
        newton = torch.cholesky_solve(gradient[..., None], cholesky)[..., 0].nan_to_num(0, 0, 0)
        search = _conjugate(gradient, newton, search)
        direction = search.direction

        # The step size that would be best if the loss were quadratic along the direction.
        margin_change = signs * _matvec(features, direction)
        slope = _dot(gradient, direction)
        bend = _dot(curvature, margin_change**2) + _dot(penalty, direction**2)
        size = (slope / bend).nan_to_num(0, 0, 0)
        # That can overshoot on separable data. The 1.0001 allows for rounding.
        allowed_loss = 1.0001 * _loss(parameters, margins)
        for _ in range(_MAX_HALVINGS):
            loss = _loss(parameters - size * direction, margins - size * margin_change)
            overshoots = loss > allowed_loss
            if not overshoots.any():
                break
            size = torch.where(overshoots, size / 2, size)
        parameters -= size * direction
        margins -= size * margin_change
        if (size * slope).max() < _TOLERANCE:
            break

    weight = parameters[:, :-1]
    intercept = parameters[:, -1] - (weight * mean[:, 0]).sum(dim=-1)  # Undoes the centring.
    return weight, intercept


def _loss(parameters: Tensor, margins: Tensor) -> Tensor:
    """Return each head's penalised loss, as (head, 1)."""
    weight = parameters[:, :-1]
    return softplus(-margins).sum(dim=-1, keepdim=True) + _dot(weight, weight) / 2


def _factored_hessian(features: Tensor, curvature: Tensor, penalty: Tensor) -> Tensor:
    """Return the Cholesky factor of each head's Hessian."""
    hessian = features.mT @ (features * curvature[..., None])
    # A slightly larger diagonal keeps it positive definite after rounding, and moves no optimum.
    hessian.diagonal(dim1=1, dim2=2).mul_(1 + 1e-5).add_(penalty + 1e-6)
    factor: Tensor = torch.linalg.cholesky_ex(hessian).L
    return factor


class _Search(NamedTuple):
    """One step's gradient, its Newton step by the last Hessian, and the direction taken."""

    gradient: Tensor
    newton: Tensor
    direction: Tensor


def _conjugate(gradient: Tensor, newton: Tensor, previous: _Search | None) -> _Search:
    """Add a share of the previous direction to the Newton step, by the Polak–Ribière formula."""
    if previous is None:
        return _Search(gradient, newton, newton)
    share = _dot(gradient - previous.gradient, newton) / _dot(previous.gradient, previous.newton)
    share = share.nan_to_num(0, 0, 0).clamp(min=0)
    return _Search(gradient, newton, newton + share * previous.direction)


def probe_accuracy(x: Tensor, labels: Tensor, weight: Tensor, intercept: Tensor) -> Tensor:
    """Return the share of examples that each head's probe gets right, as (head,)."""
    says_true = _matvec(x, weight) + intercept[:, None] > 0
    return (says_true == labels).float().mean(dim=1)


def probe_loss(x: Tensor, labels: Tensor, weight: Tensor, intercept: Tensor) -> Tensor:
    """Return the mean log loss of each head's probe in nats, as (head,)."""
    logits = _matvec(x, weight) + intercept[:, None]
    return softplus(torch.where(labels, -logits, logits)).mean(dim=1)


def orthogonal_probe(x: Tensor, labels: Tensor, theta: Tensor) -> Tensor:
    """Return θ′: the unit weight of the best probe that is orthogonal to the unit vector θ.

    θ is the ordinary probe's weight, scaled to length 1. It is projected out of `x`, and a second
    probe is fitted to what remains. Both θ and θ′ are (head, head_dim).
    """
    x_along_theta = _matvec(x, theta)[..., None] * theta[:, None]
    weight, _ = fit_logistic(x - x_along_theta, labels)
    # Rounding leaves a little of the new weight along θ, so that is projected out too.
    weight_along_theta = (weight * theta).sum(dim=-1, keepdim=True) * theta
    return normalize(weight - weight_along_theta, dim=-1)


def _matvec(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Multiply each head's matrix by that head's vector."""
    return (vectors[:, None] @ matrices.mT)[:, 0]  # On a CPU, rows are faster than columns.


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Return each head's dot product, as (head, 1)."""
    return (first * second).sum(dim=-1, keepdim=True)
