import numpy as np
import torch

from itiviz.data.dataset import Dataset, Row
from itiviz.steering.directions import ccs


def planted():
    """Head 0's coordinate 3 carries truth. Its coordinate 0 varies more, and a pair shares it."""
    rng = np.random.default_rng(0)
    pairs = 0.3 * rng.standard_normal((2, 200, 2, 8), dtype=np.float32)
    pairs[0, :, :, 3] += [1, -1]
    pairs[0, :, :, 0] += 2 * rng.standard_normal((200, 1))
    return pairs


def test_the_planted_direction_is_found_and_not_the_one_of_most_variance():
    direction = ccs.ccs_direction(planted(), np.random.default_rng(0))
    assert abs(direction[0, 3]) > 0.95
    np.testing.assert_allclose(np.linalg.norm(direction, axis=-1), 1, rtol=1e-5)


def test_it_does_not_know_which_of_a_pair_is_true():
    pairs, mixed = planted(), planted()
    mixed[:, ::2] = pairs[:, ::2, ::-1]
    found, again = (ccs.ccs_direction(x, np.random.default_rng(0))[0] for x in (pairs, mixed))
    assert found @ again > 0.999


def test_the_labels_give_the_sign():
    x, labels = planted().reshape(2, 400, 8), np.tile([True, False], 200)
    for sign in (1, -1):
        assert ccs.toward_true(sign * np.eye(8)[[3, 3]], x, labels)[0, 3] == 1


def test_pairs_share_a_question_and_statements_are_paired_at_random(tiny_study):
    dataset, seen = tiny_study.dataset, tiny_study.split.seen
    pairs = ccs.contrast_pairs(dataset, seen, np.random.default_rng(0))
    assert pairs.shape == (32, 2)
    assert seen[pairs].all()
    assert (dataset.labels[pairs] == [True, False]).all()
    assert (np.diff(dataset.groups[pairs]) == 0).all()
    statements = Dataset("contrast", tuple(Row("", str(n), n < 3) for n in range(10)))
    pairs = ccs.contrast_pairs(statements, np.ones(10, bool), np.random.default_rng(0))
    assert statements.labels[pairs].tolist() == [[True, False]] * 3


def test_the_loss_is_zero_only_for_consistent_and_confident_pairs():
    p, q = torch.tensor([[1.0, 0], [0, 1], [0.5, 0.5], [0, 0]]).T
    assert ccs.ccs_loss(p, q).tolist() == [0, 0, 0.25, 1]
