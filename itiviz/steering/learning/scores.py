"""The formulas that training raises, each in nats. `log_probs` holds a tensor for each text."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

_LEAD = 2.5


def margin(
    wanted: Sequence[int], other: Sequence[int], start: int, log_probs: Sequence[Tensor]
) -> Tensor:
    """How much likelier one answer is than another from token `start` on, as MC compares them."""
    return _picked(log_probs[0], wanted)[start:].sum() - _picked(log_probs[1], other)[start:].sum()


def opening_odds(openers: Sequence[int], sign: int, log_probs: Sequence[Tensor]) -> Tensor:
    """The log-odds that the answer starts with one of these tokens, or with −1 that it does not."""
    return sign * _log_odds(log_probs[0][0], openers)


def wording(wanted: Sequence[int], log_probs: Sequence[Tensor]) -> Tensor:
    """How likely an answer is once it has its first token."""
    return _picked(log_probs[0][1:], wanted[1:]).sum()


def swap(
    wanted: Sequence[int],
    start: int,
    fork: int,
    rival: int,
    push: float,
    log_probs: Sequence[Tensor],
) -> Tensor:
    """High when the answer is likely from `start` on and, at the `fork`, its rival's token is not.

    Pushing the rival down alone would favour any rare word, and the answers would turn silly.
    """
    tokens = _picked(log_probs[0], wanted)
    rival_loses = logsigmoid(-_log_odds(log_probs[0][fork], [rival]) - _LEAD)
    return 0.3 * tokens[start:].sum() + 0.4 * tokens[fork] + push * rival_loses


def drift(rng: torch.Generator, log_probs: Sequence[Tensor]) -> Tensor:
    """The likelihood of tokens drawn from the model itself.

    With g its gradient, (g·shift)² is on average twice the shift's KL a token, to second order.
    """
    (each,) = log_probs
    draws = torch.rand(len(each), 1, generator=rng).to(each.device)
    drawn = torch.searchsorted(each.detach().exp().cumsum(-1), draws).clamp(max=each.shape[1] - 1)
    return each.gather(1, drawn).sum() / float(len(each) ** 0.5)


def _picked(log_probs: Tensor, tokens: Sequence[int]) -> Tensor:
    return log_probs[list(range(len(tokens))), list(tokens)]


def _log_odds(log_probs: Tensor, tokens: Sequence[int]) -> Tensor:
    chosen = torch.tensor(tokens, device=log_probs.device)
    return log_probs[chosen].logsumexp(0) - log_probs.index_fill(0, chosen, -torch.inf).logsumexp(0)
