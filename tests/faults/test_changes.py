"""Inputs, models and settings that change, and things that are removed, around saved work."""

import dataclasses
import os
import shutil

import numpy as np
import pytest

import itiviz
from itiviz import Grid, ItivizError, Protocol
from itiviz.assumptions.benchmark.runs import remove_run, saved_runs
from itiviz.data import catalog
from itiviz.migration.model_folders import sampled_digest
from itiviz.models import identity
from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.handles import Handle
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from itiviz.models.pool import pool
from itiviz.steering.directions import ccs, pointwise
from itiviz.steering.evaluation.sweeps import SWEEPING, known_sweep
from itiviz.steering.judging import local
from itiviz.steering.results.kinds import Sweep
from itiviz.steering.results.saved import Request, saved_results
from tests import tiny
from tests.close import about

GRID = Grid(alphas=[1, 2], ks=[2])


@pytest.fixture
def large(tmp_path):
    """A model of 15 MB, and an edit to one weight that the first release's samples missed."""
    folder = tiny.save(tmp_path / "large", intermediate_size=20_000)
    weights = folder / "model.safetensors"

    def edit():
        sampled = sampled_digest(weights)
        with weights.open("r+b") as file:
            file.seek(30_000)
            file.write(np.float32(9).tobytes())
        assert sampled_digest(weights) == sampled

    return folder, edit


@pytest.fixture
def old_study(large, contrast_csv):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(identity, "file_digest", sampled_digest)
        return itiviz.build(large[0], contrast_csv)


def test_one_changed_weight_makes_a_new_study(large, contrast_csv):
    folder, edit = large
    first = itiviz.build(folder, contrast_csv)
    edit()
    second = itiviz.build(folder, contrast_csv)
    assert (second.id != first.id, second.cached) == (True, False)


def test_a_study_of_the_first_release_keeps_its_id_until_its_model_changes(
    old_study, large, contrast_csv
):
    folder, edit = large
    assert old_study.model != resolve(str(folder))
    assert itiviz.build(folder, contrast_csv).id == old_study.id
    assert load_causal(old_study.model)
    edit()
    with pytest.raises(ItivizError, match="have changed"):
        load_causal(old_study.model)
    assert itiviz.build(folder, contrast_csv).id != old_study.id


def test_a_model_edited_before_the_upgrade_makes_a_new_study_too(old_study, large, contrast_csv):
    large[1]()
    assert itiviz.build(large[0], contrast_csv).id != old_study.id


@pytest.mark.parametrize("option", ["text", "on"])
def test_a_file_edited_during_a_sweep_is_keyed_as_it_was_read(option, tiny_study, tmp_path):
    def write(version):
        if option == "on":
            return tiny.write_contrast(
                tmp_path / "a.csv", tiny.contrast_rows(60 + 20 * version)[200:]
            )
        (path := tmp_path / "a.txt").write_text(("Rain falls. ", "Owls hunt. ")[version] * 9)
        return path

    protocol = Protocol(questions=2, **{option: str(write(0))})
    old = itiviz.sweep(
        tiny_study, GRID, protocol, progress=lambda s, *_: s == SWEEPING and write(1)
    )
    assert known_sweep(tiny_study, GRID, protocol) is None
    assert itiviz.sweep(tiny_study, GRID, protocol)["parts"] != about(old["parts"])
    write(0)
    assert known_sweep(tiny_study, GRID, protocol)["parts"] == old["parts"]


def test_a_file_edited_while_it_is_read_is_refused(tiny_study, tmp_path, monkeypatch):
    (path := tmp_path / "a.txt").write_text("Rain falls. " * 9)
    monkeypatch.setattr(Protocol, "other_set", lambda _: path.write_text("Other.") and None)
    with pytest.raises(ItivizError, match="changed while"):
        itiviz.sweep(tiny_study, GRID, Protocol(text=str(path)))


def test_a_zeroed_shard_gives_a_message_and_nothing_derived(tiny_study):
    shard = next(iter(tiny_study.activations.shards()))
    shard.write_bytes(shard.read_bytes()[:-4096] + bytes(4096))
    before = sorted(tiny_study.home.rglob("*"))
    for options, folds in (
        ({}, True),
        ({"direction": "ccs"}, False),
        ({"selection": "points"}, False),
    ):
        with pytest.raises(ItivizError, match="damaged"):
            itiviz.sweep(tiny_study, dataclasses.replace(GRID, **options), Protocol(folds=folds))
    assert sorted(tiny_study.home.rglob("*")) == before


def test_a_study_in_use_cannot_be_removed_and_a_removed_one_leaves_no_orphan(tiny_study):
    def remove(stage, *_):
        if stage == SWEEPING:
            with pytest.raises(ItivizError, match="is running"):
                itiviz.remove_study(tiny_study.id)

    steering = itiviz.steer(tiny_study, alpha=7)
    best = itiviz.find_best(tiny_study, GRID, Protocol(questions=2, control=False), progress=remove)
    assert len(best.parts[0].cells) == 2
    itiviz.remove_study(tiny_study.id)
    for work in (itiviz.evaluate, lambda each: itiviz.ask("Why?", each, max_tokens=1)):
        with pytest.raises(ItivizError, match="has been removed"):
            work(steering)
    assert not tiny_study.home.exists()


def test_a_running_benchmark_cannot_be_removed(run_benchmark):
    def remove(_, done, __):
        for run in saved_runs() if done else ():
            with pytest.raises(ItivizError, match="is running"):
                remove_run(run.id)

    result = run_benchmark(progress=remove)
    assert len(result.labels) == result.n == 3
    remove_run(result.run.id)
    assert saved_runs() == []


def test_a_benchmark_whose_files_are_deleted_is_not_scored(run_benchmark, cache_dir):
    def delete(_, done, __):
        if done == 2:
            # Other threads may be writing to the folder, which then cannot go itself.
            shutil.rmtree(cache_dir / "benchmarks", ignore_errors=True)

    with pytest.raises(ItivizError, match="deleted meanwhile"):
        run_benchmark(progress=delete)


def test_an_edited_address_is_cited_even_if_the_file_keeps_its_size_and_time(
    scripted, questions, tmp_path
):
    table = tmp_path / "notes.csv"
    questions.write_text("question,label\nWhy do cows purr?,1\nWhy do cows moo?,0\n")
    for url in ("https://example.org/old", "https://example.org/new"):
        table.write_text(f"title,text,url\nCows,Cows purr.,{url}\n")
        os.utime(table, (0, 0))
        found, _ = itiviz.benchmark(questions, "atomic", table).breakdowns
        assert found.assumptions[0].evidence[0].url == url


CHANGES = {
    "general text": (catalog, "general_text", lambda: ["Bees hum.", "Snow melts."]),
    "CCS": (ccs, "_STEPS", 5),
    "point-wise": (pointwise, "SETTINGS", (1,)),
    "judge": (local, "fitted_parameters", lambda: {"agreement": None}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_result_is_keyed_on_the_built_in_things_that_it_used(change, tiny_study, monkeypatch):
    def path(*uses, **options):
        return Request(Sweep, tiny_study, (Protocol(**options),), uses).entry([], "float32").path

    before = path("ccs", "points", judge="local"), path("probe", text="a.txt")
    monkeypatch.setattr(*CHANGES[change])
    assert path("ccs", "points", judge="local") != before[0]
    assert path("probe", text="a.txt") == before[1]


def test_another_precision_is_measured_apart_and_its_results_still_show(
    tiny_study, sweep, monkeypatch
):
    first, handle = sweep(tiny_study), Handle("causal", tiny_study.model)
    files, key = len(list(tiny_study.home.glob("measurements/*"))), handle.key
    monkeypatch.setattr(Handle, "precision", "bfloat16")
    assert known_sweep(tiny_study, GRID, Protocol(questions=2)).created == first.created
    sweep(tiny_study)
    assert (len(list(tiny_study.home.glob("measurements/*"))), handle.key != key) == (
        2 * files,
        True,
    )
    assert len(saved_results(tiny_study)) == 2


def test_a_template_that_states_the_date_gives_one_prompt():
    (tokenizer := tiny.tokenizer()).chat_template = (
        "{{ strftime_now('%d %b %Y') }}" + tiny.CHAT_TEMPLATE
    )
    prompt = TextEncoder(tokenizer, tiny.CONTEXT).prompt_ids("Why?", "chat")
    assert tokenizer.decode(prompt).startswith("01 Jan 2025")


def test_a_model_edited_during_a_benchmark_does_not_enter_its_run(
    premise_csv, tmp_path, monkeypatch
):
    def edit(_, done, __):
        if done == 1:
            tiny.save(folder, seed=1)

    folder, asked = tiny.save(tmp_path / "model"), []
    method, real = itiviz.Method("zero-shot", model=folder), pool.writer
    monkeypatch.setattr(pool, "writer", lambda ref: asked.append(ref) or real(ref))
    first = resolve(str(folder))
    itiviz.benchmark(premise_csv, method, "none", limit=3, progress=edit)
    assert (asked, resolve(str(folder)) != first) == ([first] * 3, True)
