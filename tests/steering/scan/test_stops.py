import pytest

import itiviz
from itiviz.steering.measures.strength import TRAINED_RANGE, AlphaRange
from itiviz.steering.scan import stops


def test_a_trained_steering_is_tried_in_quarters():
    assert stops.strengths(TRAINED_RANGE) == (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2)


@pytest.mark.parametrize(("default", "limit"), [(2.4, 9.3), (0.03, 7), (5, 5), (600, 1_000)])
def test_the_strengths_hold_the_default_and_reach_the_limit(default, limit):
    found = stops.strengths(AlphaRange(default, limit))
    assert {0, default} < set(found)
    assert limit <= found[-1] <= 1_000
    assert 5 <= len(found) <= 10


def test_the_head_counts_hold_the_default_and_the_largest():
    assert stops.head_counts(48, 480) == (10, 24, 48, 96, 160, 240, 360, 480)
    assert stops.head_counts(5, 8) == (1, 2, 3, 4, 5, 6, 8)


def test_a_scan_across_k_goes_from_false_through_plain_to_true(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=-3, heads=4)
    across = stops.across_k([steering.top(1), steering], steering.alpha)
    assert [stop.alpha for stop in across] == [-3, -3, 0, 3, 3]
    assert [stop.k for stop in across if stop.alpha] == [4, 1, 1, 4]
