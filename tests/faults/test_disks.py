"""A cache that is full or read-only."""

import json
from itertools import product

import pytest

import itiviz
from itiviz import ItivizError
from itiviz.cli.main import main
from itiviz.evidence.collection import open_collection
from itiviz.evidence.wikipedia.source import Wikipedia
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Prompt
from itiviz.probing.analysis.projections import project
from itiviz.probing.study import refits
from tests.faults import disks
from tests.faults.disks import contents

DISKS = (disks.full, disks.read_only, disks.forbidden)


@pytest.fixture(params=DISKS)
def broken(request, cache_dir):
    return lambda: request.param(cache_dir)


def test_each_writer_says_what_to_do_and_harms_nothing(
    tiny_study, tiny_folder, contrast_csv, sweep, run_benchmark, cache_dir
):
    sweep(tiny_study)
    run = run_benchmark(limit=2).run
    writers = {
        "activations": lambda: itiviz.build(tiny_folder, contrast_csv, limit=10),
        "study": lambda: itiviz.build(tiny_folder, contrast_csv, seed=1),
        "refit": lambda: refits.fold(tiny_study, 0, lambda *_: None),
        "measurement": lambda: itiviz.steer(tiny_study),
        "result": lambda: sweep(tiny_study),
        "benchmark": run_benchmark,
        "tag": lambda: run.tag(0, "Other"),
    }
    before = contents(cache_dir)
    for disk, (name, write) in product(DISKS, writers.items()):
        with disk(cache_dir) as cause, pytest.raises(ItivizError) as refusal:
            write()
        assert str(refusal.value) == (
            f"Cannot write to the cache in {cache_dir}: {cause}. "
            "Fix that, or point ITIVIZ_CACHE at another folder."
        ), name
        assert contents(cache_dir) == before, name
    assert (writers["study"]().cached, run_benchmark().n) == (False, 3)


def test_what_only_saves_time_goes_on_unsaved(
    broken, server, remote, tmp_path, cache_dir, monkeypatch
):
    page = {"text": {"*": "Owls hunt."}}
    found = json.dumps({"query": {"search": [{"title": "Owl"}]}, "parse": page}).encode()
    remote.behave = lambda request: request.answer(200, found)
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", remote.url)
    (notes := tmp_path / "notes.txt").write_text("Owls sleep.")
    with broken():
        assert Caller().p_yes("server:m", Prompt("Is it?")) == 0
        assert [found.text for found in Wikipedia().articles("owls")] == ["Owls hunt."]
        assert open_collection(notes)[0].by_keywords("owls")[0].units[0].text == "Owls sleep."
    assert contents(cache_dir) == {}


def test_a_saved_study_opens_and_builds_as_cached(
    broken, tiny_study, tiny_folder, contrast_csv, capsys
):
    with broken():
        (study,) = itiviz.studies()
        assert project(study, [study.best_head]).points.shape == (56, 2)
        with pytest.raises(SystemExit) as end:
            main(["build", "--model", str(tiny_folder), "--data", str(contrast_csv), "--json"])
    assert not end.value.code
    assert json.loads(capsys.readouterr().out)["cached"] is True


def test_a_finished_benchmark_and_classifier_are_read_from_a_read_only_cache(
    run_benchmark, train, cache_dir
):
    scores, folder = run_benchmark().scores(), train()
    with disks.read_only(cache_dir):
        assert (run_benchmark().scores(), train()) == (scores, folder)


def test_a_classifier_that_does_not_fit_leaves_nothing(train, cache_dir):
    with disks.files_of_at_most(50_000) as cause, pytest.raises(ItivizError) as refusal:
        train()
    assert refusal.match(rf"\ACannot write to the cache.*{cause}.*ITIVIZ_CACHE.*\Z")
    assert contents(cache_dir) == {}


def test_an_export_that_does_not_fit_keeps_the_file_before_it(tiny_study, tmp_path):
    (file := tmp_path / "old.safetensors").write_bytes(b"old")
    (link := tmp_path / "link").symlink_to(file)
    steering = itiviz.steer(tiny_study, alpha=0)
    with disks.full(tmp_path) as cause, pytest.raises(ItivizError, match=cause):
        itiviz.save_steering(steering, link, overwrite=True)
    assert set(contents(tmp_path).values()) == {b"old"}
    itiviz.save_steering(steering, link, overwrite=True)
    assert itiviz.load_steering(file).heads == steering.heads
