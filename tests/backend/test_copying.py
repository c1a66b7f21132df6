import shutil

import pytest

import itiviz
from itiviz.backend.copying import copy_study
from itiviz.core.errors import ItivizError
from itiviz.steering.results.saved import saved_results
from tests.faults.disks import contents

QUICK = itiviz.Protocol(questions=2)


def sweep(study, *alphas):
    return itiviz.sweep(study, itiviz.Grid(alphas=alphas, ks=[2]), QUICK).parts[0].cells


@pytest.fixture
def other(tiny_study, cache_dir, tmp_path):
    """A second cache with the study, swept at α 1 and 2. This cache then sweeps 2 and 3 alone."""
    sweep(tiny_study, 1, 2)
    folder = shutil.copytree(cache_dir, tmp_path / "other")
    shutil.rmtree(tiny_study.home / "results")
    sweep(tiny_study, 2, 3)
    return folder


def test_a_sweep_gains_cells_and_a_damaged_file_there_is_mended(
    tiny_study, other, monkeypatch, no_models
):
    shard = next(other.glob("activations/*/000000.safetensors"))
    shard.write_bytes(b"cut")
    assert copy_study(tiny_study.id, other) == []
    monkeypatch.setenv("ITIVIZ_CACHE", str(other))
    no_models()
    (saved,) = saved_results(study := itiviz.open_study(tiny_study.id))
    assert [cell.alpha for cell in saved.parts[0].cells] == [1, 2, 3]
    assert len(sweep(study, 1, 2, 3)) == 3
    assert study.activations.are_intact()


def test_a_damaged_study_is_refused_before_anything_is_written(tiny_study, other):
    before, shard = contents(other), list(tiny_study.activations.shards())[-1]
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(ItivizError, match="damaged"):
        copy_study(tiny_study.id, other)
    assert contents(other) == before


def test_a_damaged_result_is_named_and_left_out(tiny_study, other):
    before, (result,) = contents(other), tiny_study.home.glob("results/*")
    result.write_bytes(b"{")
    assert copy_study(tiny_study.id, other) == [result.name]
    assert contents(other) == before
