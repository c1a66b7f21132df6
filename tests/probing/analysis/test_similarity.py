"""Overlap, angles and transfer, on bare arrays."""

from itertools import combinations, product

import numpy as np
import pytest

from itiviz.probing.analysis.similarity import (
    angles_between,
    overlap,
    random_angle_spread,
    transfer_scores,
)
from itiviz.probing.probes.geometry import unit
from itiviz.probing.probes.linear import average_probes
from itiviz.probing.study.study import Head


def test_both_chances_equal_a_count_of_all_draws():
    first = (Head(0, 0), Head(0, 1), Head(1, 2))
    second = (Head(0, 1), Head(1, 2), Head(1, 3))
    every = [Head(*cell) for cell in product(range(3), range(4))]
    draws = list(combinations(every, 3))
    alike = [draw for draw in draws if [head.layer for head in draw] == [0, 1, 1]]
    found = overlap(first, second, (3, 4))
    assert found.shared == (Head(0, 1), Head(1, 2))
    for pool, mean, p in (
        (draws, found.chance, found.p),
        (alike, found.layer_chance, found.layer_p),
    ):
        shared = np.array([len(set(draw) & set(first)) for draw in pool])
        assert (mean, p) == pytest.approx((shared.mean(), (shared >= 2).mean()))


def test_angles_are_in_degrees():
    others = np.array([[1.0, 0], [0, 1], [-1, 0]])
    assert angles_between(np.array([1.0, 0]), others) == pytest.approx([0, 90, 180])


def test_most_random_angles_lie_within_the_spread():
    first, second = unit(np.random.default_rng(0).normal(size=(2, 5_000, 64)))
    is_within = np.abs(angles_between(first, second) - 90) < random_angle_spread(64)
    assert is_within.mean() == pytest.approx(0.95, abs=0.01)


def test_a_misplaced_threshold_costs_a_transfer_accuracy_but_no_auroc():
    truth = np.arange(40) % 4 == 0
    scores = transfer_scores(5.0 + truth, truth, questions=np.arange(40) // 4)
    assert (scores.accuracy.mean, scores.auroc.mean, scores.majority) == (0.25, 1, 0.75)
    assert scores.auroc.n == 10


def test_the_transferred_probe_gives_the_mean_of_its_heads_logits():
    rng = np.random.default_rng(0)
    weights, intercepts = rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 3))
    heads, x = (Head(1, 2), Head(0, 1)), rng.normal(size=(5, 2, 4))
    logits = [x[:, n] @ weights[head] + intercepts[head] for n, head in enumerate(heads)]
    probe = average_probes(weights, intercepts, heads)
    np.testing.assert_allclose(probe.logit(x), np.mean(logits, axis=0))
