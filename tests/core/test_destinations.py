import pytest

import itiviz
from itiviz.core.destinations import check_empty_folder, check_file, write_folder
from itiviz.core.errors import ItivizError
from tests.faults import disks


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


@pytest.fixture
def linked(notes, tmp_path):
    """Links into the folder of notes and out of it, one of them dangling and one a circle."""
    for name in ("notes/sub", "notes/.drafts", "shared", "further", "notes-2"):
        (tmp_path / name).mkdir()
    links = {
        "way-in": "notes",
        "pointer.csv": "notes/new.csv",
        "notes/sub/shared": "shared",
        "shared/further": "further",
        "notes/latest.csv": "latest.csv",
        "notes/circle": "notes",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    return notes


def test_a_check_does_not_write_its_results_among_its_evidence(notes, run):
    status, _, error = run("check", "Why?", "--evidence", notes, "--out", notes / "results.csv")
    assert (status, "among the inputs" in error) == (1, True)
    assert [path.name for path in notes.iterdir()] == ["a.md"]


@pytest.mark.parametrize(
    "name",
    [
        "notes/sub/a.csv",
        "way-in/a.csv",
        "pointer.csv",
        "shared/a.csv",
        "further/a.csv",
        "latest.csv",
    ],
)
def test_a_new_file_that_the_next_run_would_read_is_refused(name, linked, tmp_path):
    for folder in (linked, tmp_path / "way-in"):
        with pytest.raises(ItivizError, match="among the inputs"):
            check_file(tmp_path / name, overwrite=True, inputs=[folder])


@pytest.mark.parametrize("name", ["a.csv", "notes-2/a.csv", "notes/.drafts/a.csv", "notes/a.gguf"])
def test_a_new_file_that_is_never_read_is_allowed(name, linked, tmp_path):
    check_file(tmp_path / name, overwrite=False, inputs=[linked, "wikipedia", None])


def test_a_new_folder_among_the_inputs_is_refused(notes):
    with pytest.raises(ItivizError, match="among the inputs"):
        check_empty_folder(notes / "baked", inputs=[notes])


def test_a_model_folder_takes_only_files_that_leave_the_model_as_it_is(tiny_folder):
    for name in ("steered.gguf", "report.html", "results.csv"):
        check_file(tiny_folder / name, overwrite=False, models=[tiny_folder])
    for name in ("steering.safetensors", "results.txt"):
        with pytest.raises(ItivizError, match="among the model's files"):
            check_file(tiny_folder / name, overwrite=False, models=[tiny_folder])


def test_tables_that_do_not_all_fit_leave_a_folder_that_can_be_used_again(tmp_path):
    with disks.files_of_at_most(100) as cause, pytest.raises(ItivizError, match=cause):
        write_folder(tmp_path / "tables", {"small.csv": b"a", "large.csv": bytes(200)})
    check_empty_folder(tmp_path / "tables")
