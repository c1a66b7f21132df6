import os
import stat

import pytest

import itiviz
from itiviz.backend.copying import copy_study
from itiviz.cache import records, store
from itiviz.data import uploads

KEY = "0123456789abcdef"


@pytest.fixture(autouse=True)
def _open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(folder):
    paths = (folder, *folder.rglob("*"))
    return [path for path in paths if mode(path) != (0o700 if path.is_dir() else 0o600)]


def test_all_that_is_written_is_the_owners_alone(
    tiny_folder, contrast_csv, scripted, cache_dir, tmp_path
):
    study = itiviz.build(tiny_folder, contrast_csv, limit=10)
    itiviz.check("Why do owls hunt?", uploads.save_upload("a.txt", b"Owls hunt."))
    itiviz.check("Why do owls hunt?", "none")
    (tmp_path / "empty").mkdir()
    for name in ("empty", "new"):
        copy_study(study.id, tmp_path / name)
        assert open_to_others(tmp_path / name) == []
    assert open_to_others(cache_dir) == []


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    return path


def test_an_older_cache_is_closed_when_it_is_opened(cache_dir):
    for name in (f"studies/{KEY}/results/a.json", f"calls/01/{KEY}.json", "contact.json"):
        write(cache_dir / name)
    readme = write(cache_dir / "README.md")
    itiviz.studies()
    assert open_to_others(cache_dir) == [readme]


def test_other_things_in_the_folder_are_neither_closed_nor_removed(cache_dir, run, monkeypatch):
    names = ("thesis.txt", "downloads/film.mp4", "uploads/mine/a.txt", "calls/notes.json")
    theirs = [write(cache_dir / name) for name in names]
    monkeypatch.setenv("ITIVIZ_CACHE_LIMIT", "1KB")
    records.write(store.folder("digests", f"{KEY}.json"), {})
    assert run("cache", "remove", "--uploads", "--calls")[0] == 0
    assert [mode(path) for path in theirs] == [0o666] * 4
    assert (mode(cache_dir), mode(cache_dir / "digests")) == (0o777, 0o700)
