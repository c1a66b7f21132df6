import os

import pytest

from itiviz.cache import budget, kinds, memory, records, store
from itiviz.cache.entry import Entry
from itiviz.data import catalog, uploads
from itiviz.evidence.collection import open_collection

LIMIT = 200_000


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setenv("ITIVIZ_CACHE_LIMIT", "200KB")


def call_path(number):
    return Entry.for_inputs(kinds.CALLS, number).path


def call(number):
    path = call_path(number)
    records.write(path, {"value": "x" * 3_000})
    os.utime(path, (2e9 + number,) * 2)
    return path


def test_the_oldest_go_first_and_most_writes_measure_nothing(monkeypatch, record):
    scans, entries = [], budget._items
    monkeypatch.setattr(budget, "_items", lambda: scans.append(1) or entries())
    paths = [call(number) for number in range(150)]
    assert len(scans) < 15
    are_there = [path.exists() for path in paths]
    assert are_there == sorted(are_there)
    listed = record("cache", "list")
    assert listed["limit_bytes"] == LIMIT
    assert LIMIT / 2 < listed["remakeable_bytes"] == sum(are_there) * 4_096 <= LIMIT


def test_stored_work_and_an_index_in_use_stay(tiny_study, cache_dir):
    document = uploads.save_upload("a.txt", b"Owls hunt.")
    stored = [document, *cache_dir.glob("studies/*/*"), *cache_dir.glob("activations/*/*")]
    held, _ = open_collection(document)
    for number in range(60):
        call(number)
    assert list(cache_dir.glob("collections/*/*.sqlite"))
    del held
    for number in range(60, 120):
        call(number)
    assert not list(cache_dir.glob("collections/*"))
    assert all(path.exists() for path in stored)


def test_a_lower_limit_holds_from_the_next_write(monkeypatch):
    for number in range(30):
        call(number)
    monkeypatch.setenv("ITIVIZ_CACHE_LIMIT", "50KB")
    call(30)
    assert budget.spent() <= 50_000


def test_every_download_counts():
    for each in catalog.DOWNLOADS.values():
        store.write_bytes(store.folder("downloads", each.family, each.url.split("/")[-1]), b"")
    assert len(store.paths_of(kinds.DOWNLOADS)) == len(catalog.DOWNLOADS)


def test_memory_is_bounded_and_keeps_what_was_used_last(monkeypatch):
    monkeypatch.setattr(memory, "LIMIT_BYTES", 5_000)
    for number in range(10):
        memory.put(call_path(number), bytes(1_000))
        memory.get(call_path(0))
    assert [number for number in range(10) if memory.get(call_path(number))] == [0, 8, 9]
