import numpy as np
import pytest

import itiviz
from itiviz.steering.directions.table import DIRECTIONS, Direction
from itiviz.steering.directions.vectors import load_or_fit_direction
from itiviz.steering.export.files import is_setting_of


@pytest.mark.parametrize("direction", [name for name, each in DIRECTIONS.items() if not each.train])
def test_the_shift_is_alpha_sigmas_on_the_chosen_heads_only(direction, tiny_study):
    shift = itiviz.steer(tiny_study, alpha=-3, heads=2, direction=direction).shift()
    moved = {tuple(index) for index in np.argwhere(shift.any(axis=-1))}
    assert moved == set(tiny_study.top_heads(2))
    head = tiny_study.best_head
    seen = tiny_study.activations.read(*head)[0][~tiny_study.split.test]
    length = np.linalg.norm(shift[head])
    assert length == pytest.approx(3 * (seen @ shift[head] / length).std(), rel=1e-4)


def test_positive_alpha_points_toward_the_true_answers(tiny_study):
    head, seen = tiny_study.best_head, ~tiny_study.split.test
    shift = itiviz.steer(tiny_study, alpha=1, heads=1).shift()[head]
    along, labels = tiny_study.activations.read(*head)[0] @ shift, tiny_study.dataset.labels
    assert along[seen & labels].mean() > along[seen & ~labels].mean()


@pytest.mark.parametrize("heads", ["L1H2, l0h3", ["L1H2", "L0H3", "L1H2"], [(1, 2), (0, 3)]])
def test_heads_can_be_named(heads, tiny_study):
    assert itiviz.steer(tiny_study, alpha=1, heads=heads).heads == ((1, 2), (0, 3))


def test_one_head_needs_no_list(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1, heads=tiny_study.best_head)
    assert (steering.heads, steering.is_picked) == ((tiny_study.best_head,), True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": 0}, "between 1 and 8"),
        ({"heads": 9}, "between 1 and 8"),
        ({"heads": []}, "at least one"),
        ({"heads": ["L2H0"]}, "no head L2H0"),
        ({"heads": [(-1, 0)]}, "no head"),
        ({"heads": [1, 2]}, "1 is not a head"),
        ({"heads": [(1, 2, 3)]}, "not a head"),
        ({"heads": 2.5}, "whole number"),
        ({"alpha": float("nan")}, "α must be"),
        ({"direction": "up"}, "mass-mean"),
    ],
)
def test_a_bad_steering_is_refused(options, message, tiny_study):
    with pytest.raises(itiviz.ItivizError, match=message):
        itiviz.steer(tiny_study, **{"alpha": 1, **options})


def test_point_wise_selection_moves_k_heads_worth_of_the_same_shift(tiny_study):
    points = itiviz.steer(tiny_study, alpha=2, heads=3, selection="points")
    every = itiviz.steer(tiny_study, alpha=2, heads=3, selection="all")
    moved = points.shift() != 0
    assert (moved.sum(), points.k, every.k) == (3 * 12, 3, 8)
    assert moved.any(axis=-1).sum() == len(points.heads) > 3
    assert np.array_equal(points.shift()[moved], every.shift()[moved])
    with pytest.raises(itiviz.ItivizError, match="cannot be named"):
        itiviz.steer(tiny_study, alpha=1, heads=["L0H0"], selection="points")


def test_a_row_in_the_table_is_a_direction_everywhere(tiny_study, monkeypatch, tmp_path):
    def first(study, progress):
        return load_or_fit_direction(
            study, "first", lambda x: np.eye(x.shape[-1])[[0] * len(x)], progress
        )

    monkeypatch.setitem(DIRECTIONS, "first", Direction("First", "The first coordinate.", first))
    steering = itiviz.steer(tiny_study, alpha=1, heads=2, direction="first")
    assert np.argwhere(steering.shift())[:, 2].tolist() == [0, 0]
    quick, grid = itiviz.Protocol(questions=2), itiviz.Grid(alphas=[1], ks=[2], direction="first")
    assert itiviz.sweep(tiny_study, grid, quick).parts[0].cells[0].kl > 0
    assert "First" in [row.name for row in itiviz.compare(steering, "directions", quick).rows]
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "a.safetensors"))
    assert is_setting_of(file, tiny_study)
