import pytest

import itiviz
from itiviz.core.errors import ItivizError


@pytest.fixture
def notes(tmp_path, scripted):
    (folder := tmp_path / "notes").mkdir()
    (folder / "a.md").write_text("Cows do not purr.")
    return folder


@pytest.mark.parametrize("force", [(), ("--force",)])
@pytest.mark.parametrize("name", ["notes/a.md", "link.csv", "notes/../notes/a.md"])
def test_a_document_is_never_overwritten(name, force, notes, run, tmp_path):
    (tmp_path / "link.csv").symlink_to(notes / "a.md")
    status, _, error = run("check", "Why?", "--evidence", notes, "--out", tmp_path / name, *force)
    assert (status, "among the inputs" in error) == (1, True)
    assert (notes / "a.md").read_text() == "Cows do not purr."


def test_another_file_needs_force_and_keeps_its_mode(notes, run, tmp_path):
    (out := tmp_path / "out.csv").write_text("Mine")
    out.chmod(0o600)
    command = "check", "Why?", "--evidence", notes, "--out", out
    assert ("--force" in run(*command)[2], out.read_text()) == (True, "Mine")
    assert run(*command, "--force")[0] == 0
    assert ("Why?" in out.read_text("utf-8"), out.stat().st_mode & 0o777) == (True, 0o600)


def test_an_export_never_replaces_the_data_or_the_model(tiny_study, contrast_csv, tiny_folder, run):
    for path in (contrast_csv, tiny_folder / "model.safetensors"):
        with pytest.raises(ItivizError, match="among the inputs"):
            itiviz.save_report(tiny_study, path, overwrite=True)
        study = "--model", tiny_folder, "--data", contrast_csv
        assert (
            "among the inputs" in run("export", path, "--format", "steering", "--force", *study)[2]
        )
