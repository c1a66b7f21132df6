"""The estimates that are shown while a study is being built."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import itiviz
from itiviz.cache import tensors
from itiviz.data.dataset import Dataset, Row
from itiviz.probing.study import provisional
from itiviz.probing.study.activations import Activations
from itiviz.probing.study.extraction import spread_out
from tests import tiny

PLANTED = (1, 2)


class StopError(Exception):
    pass


@pytest.fixture
def long_csv(tmp_path):
    """512 rows, which make four shards."""
    return tiny.write_contrast(tmp_path / "long.csv", tiny.contrast_rows(128))


def saved(x):
    """Store (layer, head, example, head_dim) as a build would."""
    activations = Activations("made-up", x.shape[2])
    for path, rows in activations.shards().items():
        tensors.write(path, {"heads": x[:, :, rows].astype(np.float16)}, layered="heads")
    return activations


def questions(labels):
    """Four rows to a question."""
    rows = (Row(f"Question {n // 4}?", f"Answer {n}.", bool(y)) for n, y in enumerate(labels))
    return Dataset("contrast", tuple(rows))


def test_a_planted_head_stands_out_from_one_shard_and_noise_fades_with_more():
    labels = np.arange(1_024) % 2 == 0
    x = np.random.default_rng(0).normal(size=(2, 20, 1_024, 8))
    x[(*PLANTED, slice(None), 0)] += 4 * labels
    activations = saved(x)
    shards = list(activations.shards())
    early = provisional.estimate(questions(labels), activations, shards[3:4])
    late = provisional.estimate(questions(labels), activations, shards)
    assert (early.rows, late.rows, early.total_rows, early.guessing) == (128, 1_024, 1_024, 0.5)
    assert early.accuracy[PLANTED] > 0.9
    assert late.accuracy[0].std() < early.accuracy[0].std() / 1.5
    assert late.accuracy[0].mean() == pytest.approx(0.5, abs=0.02)


def test_a_head_that_only_recognises_the_question_is_not_credited():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.random(32) < 0.5, 4)
    activations = saved(np.repeat(rng.normal(size=(1, 30, 32, 64)), 4, axis=2))
    result = provisional.estimate(questions(labels), activations, list(activations.shards()))
    assert result.accuracy.mean() < 0.6


def test_nothing_is_estimated_from_one_label():
    labels = np.arange(256) < 128
    activations = saved(np.random.default_rng(0).normal(size=(1, 2, 256, 4)))
    shards = list(activations.shards())
    assert provisional.estimate(questions(labels), activations, shards[:1]) is None
    assert provisional.estimate(questions(labels), activations, shards).rows == 256


def test_the_first_shards_come_from_all_over_the_data():
    order = [int(path.name) for path in spread_out([Path(str(n)) for n in range(19)])]
    assert sorted(order) == list(range(19))
    assert sorted(order[:5]) == [0, 4, 8, 12, 16]


def test_a_watched_build_reports_as_it_goes_and_gives_the_same_study(
    tiny_folder, long_csv, cache_dir, monkeypatch
):
    monkeypatch.setattr(provisional, "_WORK_PER_ESTIMATE", 0)
    estimates = []
    with provisional.reporting_to(estimates.append):
        watched = itiviz.build(tiny_folder, long_csv)
    assert [each.rows for each in estimates] == [128, 256, 384]
    watched_arrays = watched.arrays_entry.path.read_bytes()
    shutil.rmtree(cache_dir)
    plain = itiviz.build(tiny_folder, long_csv)
    assert len(estimates) == 3
    assert (plain.id, plain.cached) == (watched.id, False)
    assert plain.arrays_entry.path.read_bytes() == watched_arrays


def test_estimates_are_skipped_while_they_would_slow_the_build(tiny_folder, long_csv, monkeypatch):
    monkeypatch.setattr(provisional, "_WORK_PER_ESTIMATE", 1e9)
    estimates = []
    with provisional.reporting_to(estimates.append):
        itiviz.build(tiny_folder, long_csv)
    assert [each.rows for each in estimates] == [128]


def test_a_resumed_build_shows_what_it_has_before_it_loads_the_model(tiny_folder, long_csv):
    def stop_midway(stage, done, total):
        if done > 256:
            raise StopError

    with pytest.raises(StopError):
        itiviz.build(tiny_folder, long_csv, progress=stop_midway)
    events = []
    with provisional.reporting_to(lambda estimate: events.append(estimate.rows)):
        itiviz.build(tiny_folder, long_csv, progress=lambda stage, *_: events.append(stage))
    assert events[:2] == [256, "Loading the model"]
