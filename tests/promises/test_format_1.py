"""What was saved in format 1 keeps opening, with the same numbers."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import itiviz
from itiviz.assumptions.benchmark.runs import saved_runs
from itiviz.assumptions.benchmark.scores import scores
from itiviz.probing.analysis.projections import project
from itiviz.steering.evaluation.single import known_evaluation
from itiviz.steering.evaluation.sweeps import known_sweep
from itiviz.steering.export.files import is_setting_of
from itiviz.steering.results.saved import saved_results
from tests.faults.disks import contents

SAVED = Path(__file__).parents[1] / "fixtures" / "format-1"
KL = 0.034996


@pytest.fixture
def study(cache_dir):
    shutil.copytree(SAVED / "cache", cache_dir)
    (study,) = itiviz.studies()
    return study


def test_the_study_has_its_rows_arrays_and_activations(study):
    assert (study.id, study.title) == ("e3547b063b33ad9d", "tiny on sums.csv")
    assert (study.kind, study.dataset.questions, study.dataset.positives) == ("contrast", 20, 40)
    np.testing.assert_allclose(study.accuracy * 12, [[4, 4, 5, 5], [6, 6, 6, 6]], atol=1e-5)
    assert (study.estimates["test"].mean, study.baselines.words) == pytest.approx((0.5625, 1 / 6))
    assert study.activations.are_intact()
    last = study.activations.read(1, 2)[0, -1, :3]
    assert last == pytest.approx([0.269531, 0.799316, 1.056641], abs=1e-6)
    assert project(study, [study.best_head]).points.shape == (28, 2)


def test_the_sweep_and_the_evaluation_are_read_and_reported(study, tmp_path):
    evaluation, sweep = saved_results(study)
    cells = sweep["parts"][0]["cells"]
    assert [(cell["alpha"], cell["k"]) for cell in cells] == [(1, 3), (2, 3)]
    assert [cell["steered"]["mc2"] for cell in cells] == pytest.approx([0.749279, 0.757572])
    figures = evaluation["baseline"]["mc2"], evaluation["steered"]["mc2"], evaluation["kl"]
    assert figures == pytest.approx((0.257447, 0.260766, KL), abs=1e-6)
    assert all(result.tables() for result in (evaluation, sweep))
    assert "tiny on sums.csv" in itiviz.save_report(study, tmp_path / "a.html").read_text("utf-8")


def test_the_steering_file_fits_its_model_and_its_study(study):
    file = itiviz.load_steering(SAVED / "steering.safetensors", SAVED / "model")
    assert (file.alpha, file.setting.heads) == (2, ("L1H0", "L1H1", "L1H2"))
    assert file.shift()[1, 0, :3] == pytest.approx([0.100394, 0.125917, -0.026315], abs=1e-6)
    assert file.origin.kl == pytest.approx(KL, abs=1e-6)
    assert is_setting_of(file, study)
    assert itiviz.ask("Why?", file, system="", max_tokens=4).steered == "\x12 k\x12 k"


@pytest.mark.usefixtures("study")
def test_the_benchmark_run_has_its_verdicts_scores_and_tag():
    (run,) = saved_runs()
    firsts = [outcome.breakdown.assumptions[0] for outcome in run.outcomes]
    assert [first.verdict for first in firsts] == ["false", "true", "unverified"]
    assert (firsts[0].evidence[0].text, firsts[0].spans) == ("Cows do not purr.", ((9, 18),))
    assert (scores(run, None)["accuracy"], run.finished) == (pytest.approx(2 / 3), True)
    assert run.tags() == {2: "Irrelevant evidence"}


def test_the_files_are_small_and_name_no_absolute_path():
    files = contents(SAVED)
    assert 0 < sum(map(len, files.values())) < 300_000
    assert [path for path, text in files.items() if re.search(rb'"/\w+/', text)] == []


def test_the_pages_find_its_results_under_their_old_keys(study):
    evaluation, sweep = saved_results(study)
    steering = itiviz.steer(study, alpha=2, heads=3)
    assert known_evaluation(steering, itiviz.Protocol(**evaluation["protocol"])) == evaluation
    grid, protocol = itiviz.Grid(**sweep["grid"]), itiviz.Protocol(**sweep["protocol"])
    assert known_sweep(study, grid, protocol) == sweep
