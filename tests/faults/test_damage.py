"""Files in the cache that are cut short, or come from a later version."""

import json

import pytest

import itiviz
from itiviz import ItivizError
from itiviz.assumptions.benchmark.runs import saved_runs
from itiviz.cache import records, store
from itiviz.evidence.wikipedia.source import Wikipedia
from itiviz.probing.analysis.projections import project
from itiviz.steering.results.saved import saved_results
from tests.close import about
from tests.faults.disks import contents

NEWER = rf"\A.*is in format {records.FORMAT + 1} .*Upgrade itiviz\.\Z"


def truncate(*paths):
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def from_the_future(path):
    path.write_text(json.dumps({**json.loads(path.read_bytes()), "format": records.FORMAT + 1}))


def test_a_truncated_shard_is_named_by_a_view_and_rebuilt(tiny_study, tiny_folder, contrast_csv):
    other = itiviz.build(tiny_folder, contrast_csv, limit=10)
    before = contents(store.folder())
    truncate(next(iter(other.activations.shards())))
    with pytest.raises(ItivizError, match=r"\A.*damaged\. Build the study again.*\Z"):
        project(other, [other.best_head])
    assert project(tiny_study, [tiny_study.best_head]).points.any()
    assert not itiviz.build(tiny_folder, contrast_csv, limit=10).cached
    assert contents(store.folder()) == before


def test_truncated_measurements_and_results_are_made_again(tiny_study, sweep):
    whole = sweep(tiny_study)
    truncate(*tiny_study.home.glob("*/*.json"))
    assert saved_results(tiny_study) == []
    assert sweep(tiny_study)["parts"] == about(whole["parts"])


@pytest.mark.parametrize("files", ["benchmarks/*/run.json", "benchmarks/*/1.json", "*/*/*.json"])
def test_a_truncated_run_or_call_is_made_again(files, run_benchmark, cache_dir):
    whole = run_benchmark().breakdowns
    truncate(*cache_dir.glob(files))
    assert run_benchmark().breakdowns == whole
    assert [run.finished for run in saved_runs()] == [True]


def test_a_truncated_classifier_is_trained_again(train):
    whole = contents(folder := train())
    truncate(folder / "model.safetensors")
    assert contents(train()) == whole


def test_a_truncated_wikipedia_reply_is_fetched_again(remote, cache_dir, monkeypatch):
    page = {"text": {"*": "Owls hunt."}}
    found = json.dumps({"query": {"search": [{"title": "Owl"}]}, "parse": page}).encode()
    remote.behave = lambda request: request.answer(200, found)
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", remote.url)
    (article,) = Wikipedia().articles("owls")
    truncate(*cache_dir.glob("wikipedia/*"))
    assert (Wikipedia().articles("owls"), len(remote.paths)) == ([article], 4)


def test_a_newer_study_is_refused_and_kept_beside_the_others(tiny_study, tiny_folder, contrast_csv):
    newer = itiviz.build(tiny_folder, contrast_csv, seed=1)
    from_the_future(newer.folder / "manifest.json")
    before = contents(store.folder())
    with pytest.raises(ItivizError, match=NEWER):
        itiviz.open_study(newer.id)
    with pytest.raises(ItivizError, match=NEWER):
        itiviz.build(tiny_folder, contrast_csv, seed=1)
    assert [study.id for study in itiviz.studies()] == [tiny_study.id]
    assert itiviz.build(tiny_folder, contrast_csv).cached
    assert contents(store.folder()) == before


def test_a_newer_result_is_refused_and_stops_no_other(tiny_study, sweep):
    sweep(tiny_study)
    from_the_future(*tiny_study.home.glob("results/*"))
    with pytest.raises(ItivizError, match=NEWER):
        sweep(tiny_study)
    protocol = itiviz.Protocol(questions=2, control=False)
    itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), protocol)
    assert [result["kind"] for result in saved_results(tiny_study)] == ["evaluation"]


def test_a_newer_run_is_refused_and_hides_no_other(run_benchmark):
    newer, other = run_benchmark().run, run_benchmark(limit=2).run
    from_the_future(newer.folder / "run.json")
    with pytest.raises(ItivizError, match=NEWER):
        run_benchmark()
    assert [run.id for run in saved_runs()] == [other.id]
