import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from itiviz.cache import tensors
from itiviz.core.errors import ItivizError
from itiviz.core.progress import silent
from itiviz.probing.study import building
from itiviz.probing.study.activations import SHARD_ROWS
from itiviz.probing.study.study import ARRAYS, MANIFEST, ROWS, Head, Recipe
from tests import tiny


class Stop(Exception):
    pass


class Builder:
    """Builds variations on the tiny study, counting model loads and rows read."""

    def __init__(self, recipe, model):
        self.recipe, self.model = recipe, model
        self.loads = self.rows = 0

    def __call__(self, progress=silent, **changes):
        return building.build_study(replace(self.recipe, **changes), progress)

    def load(self, _):
        self.loads += 1
        return Mock(wraps=self.model, layout=self.model.layout, head_activations=self.read)

    def read(self, sequences):
        self.rows += len(sequences)
        return self.model.head_activations(sequences)


@pytest.fixture
def build(tiny_folder, contrast_csv, tiny_model, monkeypatch):
    builder = Builder(Recipe(str(tiny_folder), str(contrast_csv)), tiny_model)
    monkeypatch.setattr("itiviz.models.pool.pool.causal", builder.load)
    return builder


def arrays(study):
    return tensors.read(study.folder / ARRAYS)


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-6, err_msg=name)


def test_the_second_build_loads_no_model_and_fits_nothing(build):
    first, progress = build(), Mock()
    second = build(progress)
    assert (first.cached, second.cached) == (False, True)
    assert (second.id, second.created) == (first.id, first.created)
    assert (build.loads, build.rows, progress.call_count) == (1, 160, 0)


def test_the_store_holds_only_safetensors_and_json(tiny_study, cache_dir):
    suffixes = {path.suffix for path in cache_dir.rglob("*") if path.is_file()}
    assert suffixes - {".lock"} == {".safetensors", ".json"}


def test_a_new_seed_reuses_the_activations(tiny_study, build):
    study = build(seed=1)
    assert (build.loads, study.cached, study.activations) == (0, False, tiny_study.activations)
    assert study.id != tiny_study.id
    assert (study.split.part != tiny_study.split.part).any()


def test_the_key_follows_the_datas_content_and_not_its_path(tiny_study, build, tmp_path):
    path, rows = tmp_path / "other.csv", tiny.contrast_rows()
    assert build(data=str(tiny.write_contrast(path, rows))).id == tiny_study.id
    rows[0] = (rows[0][0], rows[0][1], 0, rows[0][3])
    relabelled = build(data=str(tiny.write_contrast(path, rows)))
    assert (relabelled.dataset.positives, build.loads) == (79, 0)
    rows[0] = (rows[0][0], "Something else.", *rows[0][2:])
    assert build(data=str(tiny.write_contrast(path, rows))).activations != tiny_study.activations


def test_the_key_follows_the_weights_and_the_precision(build, tiny_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_folder, tmp_path / "model")
    studies = [build(model=str(folder), limit=10)]
    tiny.module(seed=1).save_pretrained(folder)
    studies.append(build(model=str(folder), limit=10))
    monkeypatch.setattr(building, "precision", lambda: "bfloat16")
    studies.append(build(model=str(folder), limit=10))
    assert len({study.id for study in studies}) == build.loads == 3


@pytest.mark.parametrize(
    ("stage", "after", "rows_left"),
    [("Reading heads", 1, 160), ("Reading heads", 129, 32), ("Fitting probes", 1, 0)],
)
def test_a_stopped_build_resumes(stage, after, rows_left, tiny_study, build, cache_dir):
    def stop(current, done, _):
        if current == stage and done >= after:
            raise Stop

    expected = arrays(tiny_study)
    shutil.rmtree(cache_dir)
    with pytest.raises(Stop):
        build(stop)
    assert not (tiny_study.folder / MANIFEST).exists()
    build.rows = 0
    assert_same(arrays(build()), expected)
    assert build.rows == rows_left


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.rename(path.with_suffix(".tmp")),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(path.read_bytes()[:-9] + bytes(9)),
    ],
    ids=["never renamed", "truncated", "altered"],
)
def test_only_a_damaged_shard_is_rebuilt(damage, tiny_study, build):
    shards = list(tiny_study.activations.shards())
    expected = tensors.read(shards[-1])
    damage(shards[-1])
    assert (build().cached, build.rows) == (False, 160 - SHARD_ROWS)
    assert_same(tensors.read(shards[-1]), expected)
    assert sorted(tiny_study.activations.folder.iterdir()) == shards


@pytest.mark.parametrize("name", [MANIFEST, ROWS, ARRAYS])
def test_a_damaged_study_file_is_rebuilt_without_the_model(name, tiny_study, build):
    expected, dataset = arrays(tiny_study), tiny_study.dataset
    (tiny_study.folder / name).write_bytes(b"{")
    study = build()
    assert (study.cached, build.loads, study.dataset) == (False, 0, dataset)
    assert_same(arrays(study), expected)
    assert build().cached


def test_a_second_builder_waits_and_then_finds_the_work_done(build):
    loading, waiting = threading.Event(), threading.Event()

    def hold(stage, *_):
        loading.set()
        assert waiting.wait(10)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(build, hold)
        assert loading.wait(10)
        second = build(lambda stage, *_: stage.startswith("Waiting") and waiting.set())
    assert (first.result().cached, second.cached, build.loads) == (False, True, 1)


def test_progress_counts_up_to_the_rows(build):
    build(progress := Mock())
    calls = [call.args for call in progress.call_args_list]
    stages = list(dict.fromkeys(stage for stage, *_ in calls))
    assert stages == ["Loading the model", "Reading heads", "Fitting probes"]
    reading = [tuple(counts) for stage, *counts in calls if stage == "Reading heads"]
    assert (reading[0], reading[-1], reading) == ((0, 160), (160, 160), sorted(reading))


def test_corrupting_test_rows_changes_nothing_that_is_fitted_or_chosen(tiny_study, build, tmp_path):
    rows = tiny.contrast_rows()
    for i in np.flatnonzero(tiny_study.split.test):
        rows[i] = (rows[i][0], rows[i][1], int(i % 4 == 3), rows[i][3])
    for path, shard in tiny_study.activations.shards().items():
        heads = tensors.read(path)["heads"].copy()
        heads[:, :, tiny_study.split.test[shard]] *= -50
        tensors.write(path, {"heads": heads})
    corrupted = build(data=str(tiny.write_contrast(tmp_path / "corrupted.csv", rows)))
    before, after = arrays(tiny_study), arrays(corrupted)
    assert (corrupted.activations, build.loads) == (tiny_study.activations, 0)
    for name in ("test", "shuffled_test"):
        assert (before.pop(name) != after.pop(name)).any()
    assert_same(after, before)
    assert corrupted.top_heads(8) == tiny_study.top_heads(8)
    assert corrupted.baselines == tiny_study.baselines


def test_a_planted_head_is_found_and_leads_the_floors(tiny_study, build):
    for path, shard in tiny_study.activations.shards().items():
        heads = tensors.read(path)["heads"].copy()
        heads[1, 2, tiny_study.dataset.labels[shard], 5] += 8
        tensors.write(path, {"heads": heads})
    study = build(seed=1)
    assert study.best_head == Head(1, 2)
    assert study.accuracy[1, 2] == study.test_accuracy[1, 2] == 1
    assert study.array("direction.mass-mean")[1, 2, 5] > 0.99
    assert study.baselines.shuffled < 0.8
    assert study.estimates["lead"].low > 0


def test_the_summary_describes_the_best_head_against_the_stronger_floor(tiny_study):
    study, best, floors = tiny_study, tiny_study.best_head, tiny_study.test_baselines
    validation, test, lead = map(study.estimates.get, ("validation", "test", "lead"))
    assert (validation.mean, validation.n) == (pytest.approx(study.accuracy.max()), 6)
    assert (test.mean, test.n) == (pytest.approx(study.test_accuracy[best]), 8)
    assert lead.mean == pytest.approx(test.mean - max(floors.majority, floors.words))
    shuffled = study.array("shuffled_validation")
    assert (study.baselines.majority, study.baselines.shuffled) == (0.5, shuffled.max())
    assert floors.shuffled == study.array("shuffled_test").flat[shuffled.argmax()]


def test_a_recipe_is_stored_so_that_it_works_from_any_folder(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.write_contrast(tmp_path / "here.csv", tiny.contrast_rows())
    study = build(data="here.csv", limit=12, seed=3)
    assert study.title == "tiny-llama on here.csv, 12 questions, seed 3"
    monkeypatch.chdir(tmp_path.parent)
    again = building.build_study(study.recipe, silent)
    assert (again.id, again.cached) == (study.id, True)
    assert build(data="starter", limit=10).recipe.data == "starter"


def test_too_little_data_is_refused_before_the_model_loads(build):
    with pytest.raises(ItivizError, match="at least 10 questions"):
        build(limit=9)
    assert build.loads == 0
