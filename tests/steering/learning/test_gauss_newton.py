import pytest
import torch

from itiviz.steering.learning.gauss_newton import (
    gauss_newton_step,
    kl_regularised_step,
    shortfall_loss,
)

ROWS = torch.tensor([[1.0, 0, 0], [1, 1, 0]])
BOTH, NEITHER = torch.tensor([True, True]), torch.tensor([False, False])


@pytest.mark.parametrize(
    ("shortfall", "one_sided", "expected"),
    [
        ([2.0, -1], NEITHER, [2, -3, 0]),
        ([2.0, -1], BOTH, [2, 0, 0]),
        ([-1.0, -1], BOTH, [0, 0, 0]),
    ],
)
def test_a_step_is_the_shortest_that_makes_up_every_shortfall(shortfall, one_sided, expected):
    step = gauss_newton_step(ROWS, torch.tensor(shortfall), one_sided, radius=100)
    assert step.tolist() == pytest.approx(expected, abs=1e-3)


def test_a_term_that_is_met_is_not_undone_for_another():
    rows = torch.tensor([[1.0, 0], [-1, 1]])
    step = gauss_newton_step(rows, torch.tensor([2.0, -0.5]), BOTH, radius=100)
    assert step.tolist() == pytest.approx([2, 1.5], abs=1e-3)


@pytest.mark.parametrize("radius", [1e-3, 0.5])
def test_a_step_uses_its_radius_and_stays_within_it(radius):
    step = gauss_newton_step(ROWS, torch.tensor([2.0, 1]), BOTH, radius)
    assert 0.6 * radius < step.norm() <= radius * 1.001


@pytest.mark.parametrize(
    ("shortfall", "expected"), [(-5.0, 0), (2.0, 2**2 / 2), (10.0, 3 * (10 - 3 / 2))]
)
def test_the_loss_is_zero_then_quadratic_then_linear(shortfall, expected):
    loss = shortfall_loss(torch.tensor([shortfall]), weights=torch.tensor([2.0]))
    assert loss == pytest.approx(2**2 * expected)


@pytest.mark.parametrize("kl_weight", [0.0, 1.0, 9.0])
def test_the_kl_penalty_pulls_the_whole_offset_toward_zero(kl_weight):
    """With one parameter, the step minimises (2 − step)² + kl_weight × (0.5 + step)²."""
    step = kl_regularised_step(
        torch.ones(2, 1),
        shortfalls=torch.tensor([2.0]),
        weights=torch.ones(1),
        offset=torch.tensor([0.5]),
        kl_weight=kl_weight,
        max_rms=100,
    )
    assert step.item() == pytest.approx((2 - 0.5 * kl_weight) / (1 + kl_weight), abs=1e-3)
