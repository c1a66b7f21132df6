"""The training loss, and the Gauss-Newton step that lowers it. Both are functions of tensors.

What is trained is an offset: a vector that is added to the outputs of a frozen language model's
attention heads. The loss has many terms. Each has a score, which is a number computed from the
model's log-probabilities on one example, such as log P(true answer) − log P(false answer). The term
asks that its score reach a target, and its shortfall is the target minus the score. A step

1. treats every score as linear in the offset, using that score's own gradient;
2. adds a quadratic penalty, which estimates how far the offset moves the model's predictions on
   ordinary text, as a KL divergence;
3. solves that least-squares problem, within a limit on the step's length.

With a gradient for each term, a few such steps do the work of hundreds of plain gradient steps.

The penalty is built from "KL samples". One is the gradient g, with respect to the offset, of the
log-probability of tokens that were drawn from the model's own predictions on an ordinary text. The
mean of g·gᵀ is the Fisher information F, and to second order an offset v causes a KL divergence of
vᵀ·F·v / 2. So the mean of (g·v)² over the samples estimates twice that divergence.
"""

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

_HUBER_DELTA = 3.0  # In nats. Beyond this, a shortfall's cost grows linearly.
_MAX_SOLVES = 30  # How many dampings one step tries at most.
_DAMPING_DECAY = 1.6  # The damping is divided by this from one try to the next.


def shortfall_loss(shortfalls: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean Huber loss of the positive shortfalls. Both inputs are (term,).

    Huber's loss keeps a term that the model cannot meet from outweighing the rest. The weights are
    squared because the step multiplies them into residuals, which least squares then squares.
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
        jacobian: (term + KL sample, parameter). A row with the gradient of each term's score, and
            then a row for each KL sample. It is large, so it is rescaled in place.
        shortfalls: (term,). Each term's target minus its score.
        weights: (term,). What each term's shortfall is multiplied by.
        offset: (parameter,). The current offset.
        kl_weight: What a nat of KL divergence costs, against the sum of the terms' losses.
        max_rms: The largest root mean square that the step may have.
    """
    term_count = len(shortfalls)
    kl_count = len(jacobian) - term_count

    # Beyond delta, Huber's loss has the slope delta, whereas s²/2 has the slope s. Scaling such a
    # shortfall s by √(delta / s) scales its square by delta / s, which makes the two slopes equal.
    weights = weights * (_HUBER_DELTA / shortfalls.clamp(min=_HUBER_DELTA)).sqrt()
    jacobian[:term_count] *= weights[:, None]
    term_residuals = weights * shortfalls

    # The penalty is kl_weight times the mean of (g·(offset + step))² over the KL samples g. Scaling
    # each g by √(kl_weight / kl_count) makes that a plain sum of squares. Each square is zero when
    # g·step = −g·offset, so that is its residual.
    jacobian[term_count:] *= (kl_weight / kl_count) ** 0.5
    kl_residuals = -jacobian[term_count:] @ offset

    residuals = torch.cat([term_residuals, kl_residuals])
    is_term = torch.arange(len(jacobian)) < term_count
    radius = max_rms * len(offset) ** 0.5  # A vector's length is its root mean square times √size.
    return gauss_newton_step(jacobian, residuals, one_sided=is_term, radius=radius)


def gauss_newton_step(
    jacobian: Tensor, residuals: Tensor, one_sided: Tensor, radius: float
) -> Tensor:
    """Return the step δ, no longer than `radius`, that minimises Σ (residuals − jacobian·δ)².

    The `jacobian` J is (row, parameter). A row that is marked `one_sided` costs nothing once the
    step has made its residual negative, as for a score that has passed its target.

    Rows are far fewer than parameters, so δ is written as a weighted sum of the rows, δ = Jᵀ·c. The
    coefficients c solve the small system (J·Jᵀ + damping·I)·c = residuals. As in
    Levenberg-Marquardt, less damping gives a longer step. The damping starts high, and is lowered
    until the next step would be longer than `radius`.
    """
    gram = (jacobian @ jacobian.T).double()
    residuals = residuals.double()
    damping = float(gram.trace())
    if damping == 0:  # Every gradient is zero.
        return jacobian.new_zeros(jacobian.shape[1])

    coefficients = torch.zeros_like(residuals)
    active = ~one_sided | (residuals > 0)  # The rows that cost something. Only they are solved for.
    for _ in range(_MAX_SOLVES):
        damped_gram = gram[active][:, active] + damping * torch.eye(int(active.sum()))
        candidate = torch.zeros_like(coefficients)
        candidate[active] = torch.linalg.solve(damped_gram, residuals[active])
        predicted_change = gram @ candidate  # J·δ = J·Jᵀ·c
        length = abs(float(candidate @ predicted_change)) ** 0.5  # |δ|² = cᵀ·J·Jᵀ·c
        if length > radius:
            if not coefficients.any():  # Even the first candidate is too long, so shorten it.
                coefficients = candidate * radius / length
            break
        coefficients = candidate
        damping /= _DAMPING_DECAY
        active = ~one_sided | (residuals > predicted_change)
    return coefficients.float() @ jacobian
