"""The training loss, and the Gauss-Newton step that lowers it. Both are functions of tensors.

The parameter is an offset: a vector that is added to the model's heads. The loss has many terms,
and each asks that one score reach a target. Its shortfall is the target minus the score. A step

1. treats every score as linear in the offset, using that score's own gradient;
2. adds a quadratic penalty, which estimates the KL divergence from the unsteered model;
3. solves that least-squares problem, within a limit on the step's length.

With a gradient for each term, a few such steps do the work of hundreds of plain gradient steps.
"""

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

_HUBER_DELTA = 3.0  # In nats. Beyond this, a shortfall's cost grows linearly.
_MAX_SOLVES = 30
_DAMPING_DECAY = 1.6


def shortfall_loss(shortfalls: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean Huber loss of the positive shortfalls. Both inputs are (term,).

    Huber's loss keeps a term that the model cannot meet from outweighing the rest.
    """
    zeros = torch.zeros_like(shortfalls)
    losses = huber_loss(shortfalls.relu(), zeros, reduction="none", delta=_HUBER_DELTA)
    return (weights**2 * losses).mean()


def kl_regularised_step(
    jacobian: Tensor,
    shortfalls: Tensor,
    weights: Tensor,
    offset: Tensor,
    *,
    kl_weight: float,
    max_rms: float,
) -> Tensor:
    """Return a change to `offset` that lowers `shortfall_loss` plus a penalty on KL divergence.

    Args:
        jacobian: (term + KL sample, parameter). The gradients of the terms' scores, and then those
            of `scores.sampled_log_prob`. It is large, so it is rescaled in place.
        shortfalls: (term,). Each term's target minus its score.
        weights: (term,).
        offset: (parameter,). The current offset.
        kl_weight: What a nat of KL divergence costs, against the sum of the terms' losses.
        max_rms: The largest root mean square that the step may have.
    """
    term_count = len(shortfalls)
    kl_count = len(jacobian) - term_count

    # With large shortfalls weighted down like this, least squares follows Huber's loss.
    weights = weights * (_HUBER_DELTA / shortfalls.clamp(min=_HUBER_DELTA)).sqrt()
    jacobian[:term_count] *= weights[:, None]
    term_residuals = weights * shortfalls

    # A KL sample with gradient g costs (g·(offset + step))², so it wants g·step = −g·offset.
    jacobian[term_count:] *= (kl_weight / kl_count) ** 0.5
    kl_residuals = -jacobian[term_count:] @ offset

    residuals = torch.cat([term_residuals, kl_residuals])
    is_term = torch.arange(len(jacobian)) < term_count
    radius = max_rms * len(offset) ** 0.5
    return gauss_newton_step(jacobian, residuals, one_sided=is_term, radius=radius)


def gauss_newton_step(
    jacobian: Tensor, residuals: Tensor, one_sided: Tensor, radius: float
) -> Tensor:
    """Return the step δ, no longer than `radius`, that minimises Σ (residuals − jacobian·δ)².

    `jacobian` is (row, parameter). A row that is marked `one_sided` costs nothing once its residual
    is negative. Rows are far fewer than parameters, so δ is solved for as a weighted sum of the
    rows. As in Levenberg-Marquardt, the system is damped, and less damping gives a longer step. The
    damping is lowered until the step would be longer than `radius`.
    """
    gram = (jacobian @ jacobian.T).double()
    residuals = residuals.double()
    damping = float(gram.trace())
    if damping == 0:  # Every gradient is zero.
        return jacobian.new_zeros(jacobian.shape[1])

    coefficients = torch.zeros_like(residuals)
    active = ~one_sided | (residuals > 0)
    for _ in range(_MAX_SOLVES):
        damped_gram = gram[active][:, active] + damping * torch.eye(int(active.sum()))
        candidate = torch.zeros_like(coefficients)
        candidate[active] = torch.linalg.solve(damped_gram, residuals[active])
        predicted_change = gram @ candidate  # This is jacobian·δ.
        length = abs(float(candidate @ predicted_change)) ** 0.5
        if length > radius:
            if not coefficients.any():  # Even the first candidate is too long, so shorten it.
                coefficients = candidate * radius / length
            break
        coefficients = candidate
        damping /= _DAMPING_DECAY
        active = ~one_sided | (residuals > predicted_change)
    return coefficients.float() @ jacobian
