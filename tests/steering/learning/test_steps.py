import pytest
import torch

from itiviz.steering.learning.steps import gauss_newton_step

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


def test_a_lesson_that_is_met_is_not_undone_for_another():
    rows = torch.tensor([[1.0, 0], [-1, 1]])
    step = gauss_newton_step(rows, torch.tensor([2.0, -0.5]), BOTH, radius=100)
    assert step.tolist() == pytest.approx([2, 1.5], abs=1e-3)


@pytest.mark.parametrize("radius", [1e-3, 0.5])
def test_a_step_uses_its_radius_and_stays_within_it(radius):
    step = gauss_newton_step(ROWS, torch.tensor([2.0, 1]), BOTH, radius)
    assert 0.6 * radius < step.norm() <= radius * 1.001
