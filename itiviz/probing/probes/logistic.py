"""Logistic probes: one logistic regression for each attention head, all fitted in one batch.

Each tells true texts from false ones by its head's output. Those outputs `x` are
(head, example, head_dim), and the boolean `labels` are (example,). A test checks that the fit
equals scikit-learn's `LogisticRegression`. A loop over that is about four times slower.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad, softplus

_MAX_STEPS = 30
_STEP_SIZES = (1.0, 0.5, 0.2, 0.05, 0.01, 0.0)  # The shares of a Newton step that are tried.
_TOLERANCE = 1e-3  # Fitting stops once no head's loss is expected to fall by this much.


def fit_logistic(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Fit L2 logistic regression (C = 1, with an unpenalised intercept) by Newton's method.

    The loss is Σ softplus(−margin) + |weight|²/2, where an example's margin is its logit, negated
    if its label is false. Returns the weights as (head, head_dim) and the intercepts as (head,).
    """
    head_count, _, head_dim = x.shape
    # Centring makes the Hessian better conditioned, and does not change the best weights.
    mean = x.mean(dim=1, keepdim=True)
    features = pad(x - mean, (0, 1), value=1.0)  # The last parameter is the intercept.
    penalty = pad(x.new_ones(head_dim), (0, 1))  # 1 for each weight, and 0 for the intercept.
    signs = 2 * labels.to(x) - 1  # +1 for true, and −1 for false.
    step_sizes = x.new_tensor(_STEP_SIZES)[:, None, None]

    parameters = x.new_zeros(head_count, head_dim + 1)
    for _ in range(_MAX_STEPS):
        margins = signs * _matvec(features, parameters)
        p_wrong = torch.sigmoid(-margins)
        gradient = penalty * parameters - _matvec(features.mT, signs * p_wrong)
        curvature = p_wrong * (1 - p_wrong)
        hessian = features.mT @ (features * curvature[..., None])
        # The 1e-6 keeps the Hessian invertible. Should the solve fail anyway, the step is zero.
        hessian += torch.diag(penalty + 1e-6 * hessian.new_ones(head_dim + 1))
        step = torch.linalg.solve_ex(hessian, gradient).result.nan_to_num(nan=0, posinf=0, neginf=0)

        # A full step can overshoot on separable data, so each head takes its best step size.
        candidates = parameters - step_sizes * step  # (step size, head, parameter)
        candidate_margins = margins - step_sizes * signs * _matvec(features, step)
        log_losses = softplus(-candidate_margins).sum(dim=-1)
        penalties = (penalty * candidates**2).sum(dim=-1) / 2
        best = (log_losses + penalties).argmin(dim=0)
        parameters = candidates[best, range(head_count)]

        expected_decrease = step_sizes[best, 0, 0] * (gradient * step).sum(dim=-1)
        if expected_decrease.max() < _TOLERANCE:
            break

    weight = parameters[:, :-1]
    intercept = parameters[:, -1] - (weight * mean[:, 0]).sum(dim=-1)  # Undoes the centring.
    return weight, intercept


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
    return (matrices @ vectors[..., None])[..., 0]
