"""Heads of equal accuracy are ranked by validation loss, in new studies and in saved ones."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss

import itiviz
from itiviz.cache import records, tensors
from itiviz.migration import studies as old_studies
from itiviz.migration.rankings import heads_to_pick
from itiviz.probing.probes.linear import sigmoid
from itiviz.probing.study.study import ARRAYS, MANIFEST, Study
from itiviz.steering.evaluation.single import known_evaluation
from itiviz.steering.evaluation.sweeps import known_sweep
from itiviz.steering.results.saved import saved_results
from tests import tiny
from tests.faults.disks import read_only

QUICK = itiviz.Protocol(control=False, questions=2)


@pytest.fixture
def study(tiny_folder, tmp_path):
    """Every head tells the two answers apart."""
    sides = ((1, "yyyy"), (0, "nnnn"))
    rows = [(f"Is {n}?", answer, label, "") for n in range(70) for label, answer in sides]
    return itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "yes.csv", rows))


def by_loss(study):
    rows = study.split.validation

    def rank(head):
        loss = log_loss(study.dataset.truth[rows], sigmoid(study.logits(head)[rows].astype(float)))
        return -study.accuracy[head], loss

    return tuple(sorted(np.ndindex(study.accuracy.shape), key=rank))


def saved_without_losses(study):
    """As earlier releases saved it, with the figures of the first head that ties."""
    arrays, manifest = tensors.read(study.home / ARRAYS), records.read(study.home / MANIFEST)
    del arrays["validation_loss"]
    manifest["estimates"]["test"]["mean"] = 0.25
    tensors.write(study.home / ARRAYS, arrays)
    records.write(study.home / MANIFEST, manifest)
    return itiviz.open_study(study.id)


def test_ties_go_to_the_lowest_loss_wherever_heads_are_ranked(study):
    expected = by_loss(study)
    assert len(study.tied_with(study.best_head)) > 4
    assert study.top_heads(8) == expected
    assert set(expected[:3]) != set(study.ranking_by_layer[:3])
    assert itiviz.steer(study, alpha=1, heads=3).heads == expected[:3]
    assert itiviz.compare_studies(study, study, k=3).tops[0] == expected[:3]


def test_a_saved_study_is_ranked_alike_from_a_read_only_cache(study, cache_dir, no_models):
    saved = saved_without_losses(study)
    no_models()
    with read_only(cache_dir):
        assert saved.top_heads(8) == study.top_heads(8)
        assert saved.best_head != saved.ranking_by_layer[0]
        assert saved.estimates == study.estimates


def test_a_large_saved_study_is_not_read_whole(study, monkeypatch):
    saved, read, real = saved_without_losses(study), [], tensors.read
    monkeypatch.setattr(old_studies, "_MOST_BYTES", 1)
    monkeypatch.setattr(tensors, "read", lambda path: read.append(path) or real(path))
    assert saved.best_head in saved.tied_with(study.best_head)
    assert len(set(read) & set(study.activations.shards())) == 1 < len(study.activations.shards())


def test_ties_are_reported(study, run, record):
    tied = int((study.accuracy == 1).sum())
    compared = record("compare", study.id, study.id, "--heads", 2)
    assert compared["ties"][0] == {"study": study.id, "accuracy": 1, "heads": tied, "places": 2}
    assert len(compared["tied_overlap"]["shared"]) == tied
    assert f"{tied} heads tie at 100.0%" in run("compare", study.id, study.id, "--heads", 2)[1]
    options = "--model", study.model.name, "--data", study.recipe.data
    assert record("build", *options)["best"]["tied"] == tied
    assert f"{tied} heads tie at 100.0%" in run("build", *options)[1]


def test_what_was_made_with_other_top_heads_is_listed_but_not_served(study, monkeypatch):
    grid = itiviz.Grid(alphas=[2], ks=[3])
    with monkeypatch.context() as patch:
        patch.setattr(Study, "top_heads", lambda self, k: self.ranking_by_layer[:k])
        earlier = itiviz.evaluate(itiviz.steer(study, alpha=2, heads=3), QUICK)
        of_all = itiviz.evaluate(itiviz.steer(study, alpha=2, heads=8), QUICK)
        swept = itiviz.sweep(study, grid, QUICK)
    steering = itiviz.steer(study, alpha=2, heads=3)
    assert known_evaluation(steering, QUICK) is None
    assert known_evaluation(itiviz.steer(study, alpha=2, heads=8), QUICK) == of_all
    assert known_sweep(study, grid, QUICK) is None
    again = itiviz.sweep(study, grid, QUICK)
    assert again.parts[0].cells[0].kl == pytest.approx(itiviz.evaluate(steering, QUICK).kl)
    assert again.parts[0].cells[0].kl != pytest.approx(earlier.kl)
    assert earlier in saved_results(study)
    assert swept.parts in [getattr(result, "parts", None) for result in saved_results(study)]
    assert heads_to_pick(study, again, 3) == ()
    assert heads_to_pick(study, replace(swept, ties="layer"), 3) == earlier.settings[0].heads
