"""All that the second release saved opens with the same numbers, and is not measured again."""

import json
import re
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

import itiviz
from itiviz.assumptions.benchmark.runs import find_run, saved_runs
from itiviz.assumptions.benchmark.scores import scores
from itiviz.steering.evaluation.best import known_best
from itiviz.steering.evaluation.comparisons import known_comparison
from itiviz.steering.evaluation.single import known_evaluation
from itiviz.steering.evaluation.sweeps import known_sweep
from itiviz.steering.results.saved import saved_results
from tests.faults.disks import contents, read_only

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = FIXTURES / "format-2-cache"
NUMBERS = json.loads((SAVED / "numbers.json").read_bytes())
MODEL, COMMIT = "example/tiny", "1" * 40
GRID = itiviz.Grid(alphas=[1, 2], ks=[3])
PICKED = ["L0H1", "L1H2"]


@pytest.fixture(autouse=True)
def _saved_cache(cache_dir, tmp_path, monkeypatch, no_models):
    """The saved cache, with its model in a Hugging Face cache. Loading that fails the test."""
    shutil.copytree(SAVED / "cache", cache_dir, dirs_exist_ok=True)
    repository = tmp_path / "hub" / "models--example--tiny"
    shutil.copytree(FIXTURES / "format-1" / "model", repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    no_models()


@pytest.fixture(params=["writable", "read-only"])
def _untouched(request, cache_dir):
    """Runs a test on both sorts of cache, and fails it if it writes anything."""
    before = contents(cache_dir)
    with read_only(cache_dir) if request.param == "read-only" else nullcontext():
        yield
    assert contents(cache_dir) == before


@pytest.fixture
def study():
    return itiviz.open_study(NUMBERS["study"]["id"])


def protocol_of(name):
    return itiviz.Protocol(**NUMBERS["results"][name]["protocol"])


def assert_holds(actual, expected, where="result"):
    """Every value of `expected` is in `actual`, which may have gained fields since."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(actual[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for index, (item, value) in enumerate(zip(actual, expected, strict=True)):
            assert_holds(item, value, f"{where}[{index}]")
    else:
        assert actual == expected, where


@pytest.mark.usefixtures("_untouched")
@pytest.mark.parametrize(("name", "system"), [("study", None), ("chat", "Be brief.")])
def test_building_again_opens_the_study_under_its_old_id(name, system):
    study, saved = itiviz.build(MODEL, SAVED / "sums.csv", system=system), NUMBERS[name]
    assert (study.id, study.title, study.cached) == (saved["id"], saved["title"], True)
    assert study.accuracy.tolist() == saved["accuracy"]
    assert study.estimates["test"].mean == saved["test"]
    assert study.id in [listed.id for listed in itiviz.studies()]


@pytest.mark.usefixtures("_untouched")
def test_the_same_requests_find_every_result(study):
    steering = itiviz.steer(study, alpha=2, heads=3)
    picked = itiviz.steer(study, alpha=2, heads=PICKED)
    results = {
        "evaluation": known_evaluation(steering, protocol_of("evaluation")),
        "sweep": known_sweep(study, GRID, protocol_of("sweep")),
        "best": known_best(study, GRID, protocol_of("best"), 1.0),
        "comparison": known_comparison(steering, "selection", protocol_of("comparison")),
        "folds": known_evaluation(picked, protocol_of("folds")),
    }
    for name, result in results.items():
        assert result is not None, name
        expected = dict(NUMBERS["results"][name])
        del expected["created"]  # The search for the best setting saved the sweep again.
        assert_holds(result, expected, name)
    assert len(saved_results(study)) == len(results)
    assert all(result.tables() for result in saved_results(study))


def test_running_them_again_measures_nothing(study, cache_dir):
    before = set(contents(cache_dir))
    steering = itiviz.steer(study, alpha=2, heads=3)
    picked = itiviz.steer(study, alpha=2, heads=PICKED)
    for name, steered in (("evaluation", steering), ("folds", picked)):
        result = itiviz.evaluate(steered, protocol_of(name))
        for field in ("baseline", "steered", "kl"):
            assert_holds(result[field], NUMBERS["results"][name][field])
    itiviz.sweep(study, GRID, protocol_of("sweep"))
    itiviz.find_best(study, GRID, protocol_of("best"), max_kl=1.0)
    itiviz.compare(steering, "selection", protocol_of("comparison"))
    assert set(contents(cache_dir)) == before


@pytest.mark.usefixtures("_untouched")
def test_the_effects_directions_and_default_strength_are_the_saved_ones(study):
    np.testing.assert_allclose(itiviz.effects(study)["effect"], NUMBERS["effects"], rtol=1e-6)
    for direction, shift in NUMBERS["shifts"].items():
        steering = itiviz.steer(study, alpha=1, heads=3, direction=direction)
        np.testing.assert_allclose(steering.shift(), shift, rtol=1e-6)
    assert itiviz.steer(study, heads=3).alpha == NUMBERS["default_alpha"]


@pytest.mark.usefixtures("_untouched")
def test_the_benchmark_run_has_its_id_verdicts_and_tag():
    (run,), saved = saved_runs(), NUMBERS["run"]
    assert run == find_run(saved["id"])
    assert (run.title, run.finished) == (saved["title"], True)
    assert [outcome.flagged for outcome in run.outcomes] == saved["flagged"]
    assert scores(run, None)["accuracy"] == saved["accuracy"]
    assert run.tags() == {1: "Ambiguous"}


def test_the_files_are_small_and_name_no_absolute_path():
    files = contents(SAVED)
    assert 0 < sum(map(len, files.values())) < 400_000
    assert [path for path, text in files.items() if re.search(rb'"/\w+/', text)] == []
