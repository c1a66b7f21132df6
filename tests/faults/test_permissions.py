"""Files that the system refuses. File modes do not bind root, so root steps down for these."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import itiviz
from itiviz import ItivizError
from itiviz.evidence.table import open_sources

NOBODY = 65534


@pytest.fixture
def home(tiny_folder, contrast_csv, monkeypatch):
    """With a model, a set and a study. Only their owner may enter pytest's own folders."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        monkeypatch.setenv("ITIVIZ_CACHE", str(folder / "cache"))
        shutil.copytree(tiny_folder, folder / "model")
        shutil.copy(contrast_csv, folder / "a.csv")
        itiviz.steer(itiviz.build(folder / "model", folder / "a.csv"), alpha=1).shift()
        yield folder


@contextmanager
def closed(home, name, mode=0):
    is_root = os.geteuid() == 0
    if is_root:
        for path in (home, *home.rglob("*")):
            os.chown(path, NOBODY, -1)
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        (home / name).chmod(mode)
        yield
    finally:
        (home / name).chmod(0o700)
        if is_root:
            os.setresuid(0, 0, 0)


@pytest.mark.parametrize("name", ["model/model.safetensors", "model", "a.csv", "cache"])
def test_what_a_build_cannot_read_is_named(name, home):
    with closed(home, name), pytest.raises(ItivizError, match=f"{name}.*Permission denied"):
        itiviz.build(home / "model", home / "a.csv", seed=1)


def test_a_closed_cache_is_not_taken_for_an_empty_one(home):
    with closed(home, "cache"), pytest.raises(ItivizError, match="Permission denied"):
        itiviz.studies()


@pytest.mark.parametrize("mode", [0, 0o500])
def test_an_export_folder_that_cannot_be_written_is_named(mode, home):
    (home / "out").mkdir()
    steering = itiviz.steer(itiviz.studies()[0], alpha=1)
    for export, name in ((itiviz.save_steering, "a.safetensors"), (itiviz.bake, "baked")):
        with closed(home, "out", mode), pytest.raises(ItivizError, match="open to writing"):
            export(steering, home / "out" / name)


def test_a_closed_subfolder_does_not_stop_a_model_and_a_dangling_link_is_named(home):
    (home / "model" / "private").mkdir()
    with closed(home, "model/private"):
        assert itiviz.build(home / "model", home / "a.csv").cached
    (home / "model" / "vocab.json").symlink_to(home / "gone")
    with pytest.raises(ItivizError, match=r"vocab\.json: No such file"):
        itiviz.build(home / "model", home / "a.csv")


def test_a_file_name_that_is_not_utf_8(home):
    file = (home / "a.csv").rename(home / os.fsdecode(b"caf\xe9.csv"))
    assert "caf?.csv" in itiviz.build(home / "model", file, seed=1).title
    assert len(itiviz.studies()) == 2


def test_a_closed_subfolder_of_evidence_is_named_and_the_rest_is_read(home):
    (home / "notes" / "private").mkdir(parents=True)
    (home / "notes" / "a.txt").write_text("Owls hunt.")
    open_sources(home / "notes")
    with closed(home, "notes/private"):
        sources = open_sources(home / "notes")
    assert sources.opened
    assert "private: Permission denied" in sources.skipped[0]
