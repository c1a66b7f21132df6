"""The scores that training raises, on bare log-probabilities."""

from math import log

import pytest
import torch

from itiviz.steering.learning import scores

# (position, vocabulary)
LOG_PROBS = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]).log()


@pytest.mark.parametrize(("start", "ratio"), [(0, 0.5 * 0.8 / (0.3 * 0.1)), (1, 0.8 / 0.1)])
def test_the_margin_is_the_log_ratio_of_the_two_answers(start, ratio):
    margin = scores.margin([0, 2], [1, 0], start, [LOG_PROBS, LOG_PROBS])
    assert margin == pytest.approx(log(ratio))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_first_tokens_odds_are_against_all_other_tokens(sign):
    odds = scores.first_token_log_odds([0, 2], sign, [LOG_PROBS])
    assert odds == pytest.approx(sign * log(0.7 / 0.3))


def test_a_continuation_leaves_out_the_first_token():
    assert scores.continuation_log_prob([1, 2], [LOG_PROBS]) == pytest.approx(log(0.8))


def test_the_preference_falls_as_the_rival_gets_likelier():
    def preference(rival_id, rival_weight):
        return scores.preference([0, 2], 0, 0, rival_id, rival_weight, [LOG_PROBS])

    assert preference(1, 0.0) == pytest.approx(0.3 * log(0.5 * 0.8) + 0.4 * log(0.5))
    assert preference(1, 1.0) < preference(2, 1.0) < preference(2, 0.0)


def test_the_gradient_of_sampled_tokens_estimates_the_kl_divergence():
    direction = torch.tensor([0.05, -0.05, 0.0])
    shifted = (LOG_PROBS + direction).log_softmax(-1)
    kl_per_token = (LOG_PROBS.exp() * (LOG_PROBS - shifted)).sum(-1).mean()

    generator = torch.Generator().manual_seed(0)
    squares = []
    for _ in range(1_000):
        shift = torch.zeros(3, requires_grad=True)
        scores.sampled_log_prob(generator, [(LOG_PROBS + shift).log_softmax(-1)]).backward()
        squares.append((shift.grad @ direction) ** 2)
    assert torch.stack(squares).mean().item() == pytest.approx(2 * kl_per_token.item(), rel=0.15)
