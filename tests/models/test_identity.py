import shutil
from unittest.mock import Mock

import huggingface_hub
import pytest
from huggingface_hub import errors

from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef, resolve
from tests import tiny


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Stands in for the hub, with an empty local hub cache in `tmp_path`."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", mock := Mock())
    return mock


def test_a_folder_is_known_by_its_absolute_path(tiny_folder, monkeypatch):
    monkeypatch.chdir(tiny_folder.parent)
    ref = resolve(tiny_folder.name)
    assert ref == resolve(str(tiny_folder))
    assert (ref.is_folder, ref.short_name) == (True, "tiny-llama")


def test_a_folders_revision_follows_its_weights_and_not_its_notes(tiny_folder, tmp_path):
    copy = shutil.copytree(tiny_folder, tmp_path / "copy")
    (copy / "README.md").write_text("Notes")
    original = resolve(str(tiny_folder)).revision
    assert resolve(str(copy)).revision == original
    tiny.module(seed=1).save_pretrained(copy)
    assert resolve(str(copy)).revision != original


def test_a_folder_without_a_config_is_refused(tmp_path):
    with pytest.raises(ItivizError, match=r"no config\.json"):
        resolve(str(tmp_path))


def test_a_hub_model_is_pinned_to_its_commit_and_then_resolves_offline(download, tmp_path):
    repository, commit = tmp_path / "models--someone--tiny", "a" * 40
    config = repository / "snapshots" / commit / "config.json"
    download.return_value = str(config)
    assert resolve("someone/tiny") == ModelRef("someone/tiny", commit)
    for path, text in ((config, "{}"), (repository / "refs" / "main", commit)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    ref = resolve("someone/tiny")
    assert (ref.revision, ref.is_folder, download.call_count) == (commit, False, 2)


def test_a_hub_model_with_an_adapter_is_refused_online_and_offline(download, tmp_path):
    repository, commit = tmp_path / "models--someone--tuned", "a" * 40

    def fetch(_, file, **__):
        for path in (repository / "refs" / "main", repository / "snapshots" / commit / file):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(commit)
        return str(path)

    for hub in (fetch, errors.LocalEntryNotFoundError("No network.")):
        download.side_effect = hub
        with pytest.raises(ItivizError, match="PEFT adapter"):
            resolve("someone/tuned")


@pytest.mark.parametrize("name", ["", "no/such/folder", "two words"])
def test_a_malformed_name_is_refused(name, download):
    with pytest.raises(ItivizError, match="neither a folder nor a Hugging Face model id"):
        resolve(name)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (errors.GatedRepoError("403", response=Mock(headers={})), "gated.*hf auth login"),
        (errors.RepositoryNotFoundError("404", response=Mock(headers={})), "Check the id"),
        (errors.LocalEntryNotFoundError("No network.\nDetails"), r"connection.*\(No network\.\)"),
    ],
    ids=["gated", "unknown", "offline"],
)
def test_hub_failures_say_what_to_do(error, message, download):
    download.side_effect = error
    with pytest.raises(ItivizError, match=message):
        resolve("someone/tiny")
