"""Logistic probes for many heads at once. Activations are (head, example, head_dim)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad, softplus

_MAX_STEPS = 30
_STEP_SIZES = (1.0, 0.5, 0.2, 0.05, 0.01, 0.0)


def fit_logistic(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """L2 logistic regression (C = 1, free intercept) by Newton's method.

    Returns the weights (head, head_dim) and intercepts (head,).
    """
    mean = x.mean(dim=1, keepdim=True)  # Centring conditions the Hessian and moves no optimum.
    design = pad(x - mean, (0, 1), value=1.0)
    penalty = pad(x.new_ones(x.shape[-1]), (0, 1))
    sign = 2 * labels.to(x) - 1
    sizes = x.new_tensor(_STEP_SIZES)[:, None, None]
    weights = x.new_zeros(len(x), len(penalty))
    for _ in range(_MAX_STEPS):
        margin = sign * _apply(design, weights)
        miss = torch.sigmoid(-margin)
        gradient = penalty * weights - _apply(design.mT, sign * miss)
        hessian = design.mT @ (design * (miss * (1 - miss))[..., None])
        hessian += torch.diag(penalty + 1e-6 * hessian.new_ones(len(penalty)))
        step = torch.linalg.solve_ex(hessian, gradient).result.nan_to_num(0, 0, 0)
        # A full step can overshoot on separable heads, so each takes its best step size.
        trials = weights - sizes * step
        loss = softplus(sizes * sign * _apply(design, step) - margin).sum(dim=-1)
        best = (loss + (penalty * trials**2).sum(dim=-1) / 2).argmin(dim=0)
        weights = trials[best, range(len(x))]
        if (sizes[best, 0, 0] * (gradient * step).sum(dim=-1)).max() < 1e-3:
            break
    weight = weights[:, :-1]
    return weight, weights[:, -1] - (weight * mean[:, 0]).sum(dim=-1)


def probe_accuracy(x: Tensor, labels: Tensor, weight: Tensor, intercept: Tensor) -> Tensor:
    says_true = _apply(x, weight) + intercept[:, None] > 0
    return (says_true == labels).float().mean(dim=1)


def probe_loss(x: Tensor, labels: Tensor, weight: Tensor, intercept: Tensor) -> Tensor:
    """(head,): the mean log loss, in nats."""
    logits = _apply(x, weight) + intercept[:, None]
    return softplus(torch.where(labels, -logits, logits)).mean(dim=1)


def orthogonal_probe(x: Tensor, labels: Tensor, theta: Tensor) -> Tensor:
    """θ′: the unit weight of the best probe once the unit vector θ is removed."""
    weight, _ = fit_logistic(x - _apply(x, theta)[..., None] * theta[:, None], labels)
    leftover = (weight * theta).sum(dim=-1, keepdim=True) * theta
    return normalize(weight - leftover, dim=-1)


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]
