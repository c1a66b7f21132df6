"""A model in the hub's cache is loaded locally, but only once it is known to be whole."""

import shutil

import pytest
from huggingface_hub import constants

from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef
from itiviz.models.loading import loading

REF = ModelRef("someone/tiny", "a" * 40)


@pytest.fixture
def snapshot(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    folder = tmp_path / "hub" / "models--someone--tiny" / "snapshots" / REF.revision
    shutil.copytree(tiny_folder, folder)
    (folder.parents[1] / "refs").mkdir()
    (folder.parents[1] / "refs" / "main").write_text(REF.revision)
    return folder


def stays_local(kind):
    with loading(REF, kind) as hub_kwargs:
        return hub_kwargs["local_files_only"]


@pytest.mark.usefixtures("snapshot")
def test_only_the_first_load_of_each_kind_may_ask_the_hub():
    assert [stays_local("causal"), stays_local("causal")] == [False, True]
    assert not stays_local("embedding")  # It may need files that the other did not.


def test_a_deleted_file_can_be_downloaded_again(snapshot):
    stays_local("causal")
    (snapshot / "tokenizer.json").unlink()
    assert not stays_local("causal")


@pytest.mark.usefixtures("snapshot")
def test_a_failed_load_does_not_count():
    with pytest.raises(ItivizError), loading(REF, "causal"):
        raise OSError("The download broke off.")
    assert not stays_local("causal")
