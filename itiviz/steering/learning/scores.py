"""The scores that training raises: differentiable functions of a model's log-probabilities.

What is trained is a vector that is added to the outputs of the model's attention heads.

Every score is one number, in nats. Its last argument, `log_probs`, has one tensor for each text
that is scored, of shape (answer position, vocabulary). Row i predicts token i of the answer.
`loss_terms.py` binds the other arguments, and gives each score a target.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

# `preference` stops pushing the rival's token down once its log-odds are about this far below zero.
_RIVAL_MARGIN = 2.5
# What `preference` multiplies the log-probability of the answer by, and that of its deciding token.
_ANSWER_WEIGHT = 0.3
_FORK_WEIGHT = 0.4


def margin(
    true_ids: Sequence[int], false_ids: Sequence[int], start: int, log_probs: Sequence[Tensor]
) -> Tensor:
    """Return log P(true answer) − log P(false answer), over their tokens from `start` on.

    This is how multiple choice compares two answers.
    """
    true_log_probs, false_log_probs = log_probs
    true_score = _token_log_probs(true_log_probs, true_ids)[start:].sum()
    false_score = _token_log_probs(false_log_probs, false_ids)[start:].sum()
    return true_score - false_score


def first_token_log_odds(
    token_ids: Sequence[int], sign: int, log_probs: Sequence[Tensor]
) -> Tensor:
    """Return the log-odds that the answer starts with one of these tokens.

    With a `sign` of −1 in place of 1, they are the log-odds that it does not.
    """
    first_position = log_probs[0][0]
    return sign * _log_odds(first_position, token_ids)


def continuation_log_prob(answer_ids: Sequence[int], log_probs: Sequence[Tensor]) -> Tensor:
    """Return the log-probability of the rest of an answer, given its first token."""
    return _token_log_probs(log_probs[0][1:], answer_ids[1:]).sum()


def preference(
    answer_ids: Sequence[int],
    start: int,
    fork: int,
    rival_id: int,
    rival_weight: float,
    log_probs: Sequence[Tensor],
) -> Tensor:
    """Return a score that is high when the model prefers this answer to a rival answer.

    `fork` is the first position at which the two differ, and `rival_id` is the rival's token there.
    The score rewards three things: the answer's tokens from `start` on, its token at the fork once
    more, and low odds for the rival's token. Pushing the rival down alone would favour any rare
    word, and the answers would turn silly.
    """
    answer = _token_log_probs(log_probs[0], answer_ids)
    rival_log_odds = _log_odds(log_probs[0][fork], [rival_id])
    rival_loses = logsigmoid(-rival_log_odds - _RIVAL_MARGIN)
    return (
        _ANSWER_WEIGHT * answer[start:].sum()
        + _FORK_WEIGHT * answer[fork]
        + rival_weight * rival_loses
    )


def sampled_log_prob(generator: torch.Generator, log_probs: Sequence[Tensor]) -> Tensor:
    """Return the log-probability of tokens drawn from the model itself, over √(their number).

    This score is not raised. Only its gradient g is used, to estimate how far adding a vector v to
    the heads moves the model's predictions. For drawn tokens, the mean of g·gᵀ is the Fisher
    information F, and to second order the KL divergence is vᵀ·F·v / 2. So (g·v)² is on average
    twice that divergence. Dividing by the square root makes it a figure per token.
    """
    (text_log_probs,) = log_probs
    positions, vocabulary = text_log_probs.shape
    # One token is drawn at each position, by inverting the cumulative distribution.
    uniform = torch.rand(positions, 1, generator=generator).to(text_log_probs.device)
    cumulative = text_log_probs.detach().exp().cumsum(-1)
    drawn_ids = torch.searchsorted(cumulative, uniform).clamp(max=vocabulary - 1)
    return text_log_probs.gather(1, drawn_ids).sum() / float(positions**0.5)


def _token_log_probs(log_probs: Tensor, token_ids: Sequence[int]) -> Tensor:
    """Return the log-probability of each token at its own position."""
    positions = list(range(len(token_ids)))
    return log_probs[positions, list(token_ids)]


def _log_odds(log_probs: Tensor, token_ids: Sequence[int]) -> Tensor:
    """Return log P(one of these tokens) − log P(any other), from one position's `log_probs`."""
    index = torch.tensor(token_ids, device=log_probs.device)
    chosen = log_probs[index].logsumexp(0)
    others = log_probs.index_fill(0, index, -torch.inf).logsumexp(0)
    return chosen - others
