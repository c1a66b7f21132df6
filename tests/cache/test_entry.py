from dataclasses import replace

import numpy as np
import pytest

from itiviz.cache import kinds, store
from itiviz.cache.entry import Entry
from itiviz.cache.kinds import Kind
from tests.faults.disks import contents, read_only


def never():
    pytest.fail("It is computed again.")


@pytest.mark.parametrize("is_private", [False, True])
@pytest.mark.parametrize(("kind", "value"), [(kinds.CALLS, 1), (kinds.EMBEDDINGS, np.ones(1))])
def test_content_is_computed_once_and_private_content_stays_off_the_disk(
    kind, value, is_private, cache_dir
):
    entry = Entry.for_inputs(kind, "input", is_private=is_private)
    assert entry.load() is None
    assert entry.load_or_compute(lambda: {"value": value}) == {"value": value}
    assert entry.load_or_compute(never) == {"value": value}
    assert entry.path.exists() != is_private


def test_damaged_or_outdated_content_is_computed_again():
    entry = Entry.for_inputs(kinds.CALLS, "input")
    entry.save({"value": "old"})
    assert entry.load_or_compute(lambda: {"value": "new"}, lambda _: False) == {"value": "new"}
    entry.path.write_bytes(entry.path.read_bytes().replace(b"new", b"bad"))
    assert entry.load_or_compute(lambda: {"value": "mended"}) == entry.read() == {"value": "mended"}


def test_a_read_only_cache_is_an_error_only_for_the_users_work(cache_dir):
    with read_only(cache_dir):
        assert Entry.for_inputs(kinds.CALLS, 1).load_or_compute(lambda: {"a": 1}) == {"a": 1}
        with pytest.raises(store.UnwritableError):
            Entry.for_inputs(kinds.JUDGES, 1).load_or_compute(lambda: {"a": 1})


def test_raising_a_version_computes_again_and_leaves_the_old_entry(tiny_study):
    entries = (
        lambda kind: Entry.for_inputs(kind, "input"),
        lambda kind: tiny_study.entry(kind, "a.json"),
        lambda kind: tiny_study.shared_entry(kind, "results/b.json"),
    )
    for entry_of in entries:
        entry_of(kinds.RESULTS).save({"value": "old"})
        raised = entry_of(replace(kinds.RESULTS, version=kinds.RESULTS.version + 1))
        assert raised.load_or_compute(lambda: {"value": "new"}) == {"value": "new"}
        assert entry_of(kinds.RESULTS).load_or_compute(never) == {"value": "old"}


def test_every_kind_lies_in_a_listed_folder_whose_patterns_cover_its_entries(cache_dir):
    by_folder = {kind.folder: kind for kind in kinds.FOLDERS}
    every_kind = [value for value in vars(kinds).values() if isinstance(value, Kind)]
    assert {kind.folder for kind in every_kind} == set(by_folder)
    for kind in (kinds.CALLS, kinds.EMBEDDINGS, kinds.JUDGE_FEATURES, kinds.WIKIPEDIA):
        entry = Entry.for_inputs(kind, "input")
        entry.save({})
        assert entry.path in store.paths_of(by_folder[kind.folder])
    assert contents(cache_dir)
