import shutil

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import itiviz
from itiviz.core.progress import silent
from itiviz.probing.study import refits
from itiviz.probing.study.activations import Activations
from itiviz.steering.directions.pointwise import coordinate_weights, importance, largest
from itiviz.steering.directions.vectors import random_draw


def test_each_question_is_tested_in_exactly_one_fold(tiny_study):
    first, second = (refits.fold(tiny_study, n, silent).split for n in (0, 1))
    assert (first.test ^ second.test).all()
    assert (first.seen == second.test).all()
    assert [int(rows.sum()) for rows in (first.train, first.validation, first.test)] == [64, 16, 80]
    assert len(itiviz.studies()) == 1


def test_less_data_is_a_subset_with_the_same_test_rows(tiny_study):
    less, more = (refits.with_less_data(tiny_study, s, silent).split for s in (0.1, 0.5))
    assert (less.seen.sum(), more.seen.sum()) == (16, 64)
    assert (less.train <= more.train).all()
    assert (more.train <= tiny_study.split.train).all()
    assert (less.test == tiny_study.split.test).all()


@pytest.mark.parametrize(
    "refit",
    [lambda s: refits.fold(s, 1, silent), lambda s: refits.with_less_data(s, 0.5, silent)],
    ids=["fold", "less"],
)
def test_only_the_rows_that_a_refit_may_see_change_its_shifts(refit, tiny_study, monkeypatch):
    def shifts(corrupted):
        def read(*arguments):
            x = real(*arguments)
            x[:, corrupted] += np.random.default_rng(0).normal(0, 9, x[:, corrupted].shape)
            return x

        shutil.rmtree(tiny_study.home / "refits")
        monkeypatch.setattr(Activations, "read", read)
        fit, options = refit(tiny_study), ({}, {"direction": "ccs"}, {"selection": "points"})
        found = [itiviz.steer(fit, alpha=1, heads=2, **each).shift() for each in options]
        return [*found, random_draw(fit, 3).scale]

    real, split = Activations.read, refit(tiny_study).split
    clean = shifts(np.zeros_like(split.test))
    for found, expected in zip(shifts(~split.seen), clean, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not any(map(np.allclose, clean, shifts(split.train)))


def test_coordinate_weights_equal_a_probe_on_all_heads_side_by_side(tiny_study):
    train = tiny_study.split.train
    x = np.stack([tiny_study.activations.read(layer)[:, train] for layer in (0, 1)])
    features = scale(x.transpose(2, 0, 1, 3).reshape(train.sum(), -1).astype(float))
    probe = LogisticRegression(C=100 / features.shape[1], max_iter=2_000)
    expected = probe.fit(features, tiny_study.dataset.labels[train]).coef_[0]
    found = coordinate_weights(tiny_study, silent).ravel()
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)
    chosen = largest(importance(tiny_study, silent), 2).ravel()
    assert chosen.sum() == 24
    assert np.abs(found[chosen]).min() >= np.abs(found[~chosen]).max()


def test_a_damaged_derived_file_is_fitted_again(tiny_study):
    before = itiviz.steer(tiny_study, alpha=1, direction="ccs").shift()
    next(tiny_study.folder.glob("ccs-*")).write_bytes(b"cut")
    assert np.allclose(
        itiviz.steer(tiny_study, alpha=1, direction="ccs").shift(), before, atol=1e-5
    )
