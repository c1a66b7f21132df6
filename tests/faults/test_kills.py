"""A killed job leaves the cache as it stood. Each job is resumed from every such state."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import itiviz
from itiviz.cache import store, tensors
from itiviz.probing.study.study import ARRAYS
from itiviz.steering.results.saved import saved_results
from tests.close import about
from tests.faults.disks import contents


@pytest.fixture
def killed(cache_dir, tmp_path, monkeypatch):
    """Runs a job, and gives its result, with a copy of the cache from the middle of each write.

    Just after one write is the same state as just before the next, less the temporary file.
    """

    def run(job):
        copies, real = [], store.write_bytes

        def write(path, content):
            copies.append(copy := shutil.copytree(cache_dir, tmp_path / f"killed-{len(copies)}"))
            (folder := copy / path.parent.relative_to(cache_dir)).mkdir(parents=True, exist_ok=True)
            (folder / "stray.tmp").write_bytes(content[: len(content) // 2])
            real(path, content)

        with monkeypatch.context() as patch:
            patch.setattr(store, "write_bytes", write)
            return job(), copies

    return run


def test_a_build_resumes_from_every_write(killed, tiny_folder, contrast_csv, monkeypatch):
    def numbers(study):
        read = [study.activations.read(layer) for layer in range(2)]
        return tensors.read(study.folder / ARRAYS), read, study.baselines, study.dataset

    whole, copies = killed(lambda: numbers(itiviz.build(tiny_folder, contrast_csv)))
    assert len(copies) == 5
    for copy in copies:
        monkeypatch.setenv("ITIVIZ_CACHE", str(copy))
        assert itiviz.studies() == []
        resumed = itiviz.build(tiny_folder, contrast_csv)
        assert (resumed.cached, numbers(resumed)) == (False, about(whole)), copy.name


def test_a_sweep_resumes_from_every_write(killed, tiny_study, sweep, monkeypatch):
    whole, copies = killed(lambda: sweep(tiny_study))
    assert len(copies) >= 8
    for copy in copies:
        monkeypatch.setenv("ITIVIZ_CACHE", str(copy))
        assert sweep(tiny_study)["parts"] == about(whole["parts"]), copy.name
        assert [saved["parts"] for saved in saved_results(tiny_study)] == about([whole["parts"]])


def test_a_benchmark_resumes_from_every_write(killed, run_benchmark, server, monkeypatch):
    def figures(result):
        return result.breakdowns, {**result.scores(), "seconds": None, "created": None}

    whole, copies = killed(lambda: figures(run_benchmark()))
    assert (len(copies), whole[1]["accuracy"]) == (8, pytest.approx(2 / 3))
    for copy in copies:
        monkeypatch.setenv("ITIVIZ_CACHE", str(copy))
        answered = len(list(copy.glob("calls/*/*.json")))
        server.requests.clear()
        assert figures(run_benchmark()) == whole, copy.name
        assert len(server.requests) == 3 - answered


def test_training_that_was_killed_starts_again(killed, train, monkeypatch):
    whole, (copy,) = killed(lambda: contents(train()))
    monkeypatch.setenv("ITIVIZ_CACHE", str(copy))
    assert contents(train()) == whole


def test_a_waiting_build_takes_over_from_one_that_dies(tiny_folder, contrast_csv, tiny_study):
    expected = tensors.read(tiny_study.folder / ARRAYS)
    itiviz.remove_study(tiny_study.id)
    holding, waiting = threading.Event(), threading.Event()

    def die(stage, done, _):
        if stage == "Reading heads" and done > 128:
            holding.set()
            assert waiting.wait(60)
            raise SystemExit

    def wait(stage, *_):
        if stage.startswith("Waiting"):
            waiting.set()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(itiviz.build, tiny_folder, contrast_csv, progress=die)
        assert holding.wait(60)
        second = itiviz.build(tiny_folder, contrast_csv, progress=wait)
    assert isinstance(first.exception(), SystemExit)
    assert tensors.read(second.folder / ARRAYS) == about(expected)
