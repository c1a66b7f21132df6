import json
import shutil

import numpy as np
import pytest

import itiviz
from itiviz.cache import locks, records
from itiviz.probing.study import saved


def test_shared_activations_go_with_the_last_study(tiny_study, tiny_folder, contrast_csv):
    other = itiviz.build(tiny_folder, contrast_csv, seed=1)
    assert [study.id for study in itiviz.studies()] == [other.id, tiny_study.id]
    itiviz.remove_study(tiny_study.id)
    assert itiviz.open_study(other.id).activations.read(0).any()
    itiviz.remove_study(other.id)
    assert itiviz.studies() == []
    assert not other.activations.folder.exists()


@pytest.mark.parametrize("name", ["", "..", "../activations", "0" * 16])
def test_only_a_saved_studys_id_removes_anything(name, tiny_study):
    with pytest.raises(itiviz.ItivizError, match="no saved study"):
        itiviz.remove_study(name)
    assert tiny_study.activations.folder.exists()


def test_a_study_in_a_newer_format_is_unlisted_but_keeps_its_activations(tiny_study):
    path = tiny_study.folder / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": records.FORMAT + 1}))
    saved.remove_leftovers()
    assert itiviz.studies() == []
    assert tiny_study.activations.folder.exists()


def test_leftovers_are_removed_unless_a_build_holds_them(tiny_study):
    shutil.rmtree(tiny_study.folder)
    with locks.locked(tiny_study.activations.key, lambda: None):
        saved.remove_leftovers()
    assert saved.leftover_size() > 0
    saved.remove_leftovers()
    assert saved.leftover_size() == 0


def test_numpy_numbers_name_the_same_study_as_plain_ones(tiny_study, tiny_folder, contrast_csv):
    built = itiviz.build(tiny_folder, contrast_csv, limit=np.int64(20), seed=np.int64(1))
    assert itiviz.build(tiny_folder, contrast_csv, limit=20, seed=1).id == built.id
    assert itiviz.open_study(built.id).recipe.limit == 20


@pytest.mark.parametrize("use", ["open_study", "remove_study"])
def test_a_study_in_place_of_its_id_is_explained(use, tiny_study):
    with pytest.raises(itiviz.ItivizError, match=r"study\.id"):
        getattr(itiviz, use)(tiny_study)
