"""Models that cannot be had or used, through the real hub client and a hub on loopback."""

import errno
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

import itiviz
from itiviz import ItivizError
from itiviz.models.identity import ModelRef
from itiviz.models.loading import loading
from tests import tiny
from tests.faults import disks
from tests.faults.hubs import COMMIT, MISSING, point_at

GATED = 403, "GatedRepo"
ADVICE = {
    "Check the id": (401, "RepoNotFound"),
    "Accept its terms": GATED,
    "Choose a model in transformers' format": MISSING,
    "Check the connection": (503, ""),
}


@pytest.fixture
def refusal(contrast_csv):
    def refusal():
        with pytest.raises(ItivizError) as error:
            itiviz.build("someone/tiny", contrast_csv)
        assert "someone/tiny" in str(error.value)
        assert "\n" not in str(error.value)
        assert itiviz.studies() == []
        return str(error.value)

    return refusal


def config_file(*family, **overrides):
    return {"config.json": tiny.config(*family, **overrides).to_json_string().encode()}


@pytest.mark.parametrize("advice", ADVICE)
def test_each_answer_of_the_hub_has_its_own_advice(advice, hub, refusal):
    hub.otherwise = ADVICE[advice]
    said = refusal()
    assert [each for each in ADVICE if each in said] == [advice]


def test_no_network_is_not_blamed_on_the_id(hub, refusal, refusing_url, monkeypatch):
    point_at(refusing_url, monkeypatch)
    assert "Check the connection" in (said := refusal())
    assert "Check the id" not in said


def test_gated_files_behind_an_open_config_get_the_same_advice(hub, refusal):
    hub.files, hub.otherwise = config_file(), GATED
    assert "Accept its terms" in refusal()


def test_a_connection_lost_after_the_config_is_named(hub, refusal, refusing_url, monkeypatch):
    hub.files = config_file()
    huggingface_hub.hf_hub_download("someone/tiny", "config.json")
    point_at(refusing_url, monkeypatch)
    monkeypatch.setattr("time.sleep", (naps := []).append)
    assert "Check the connection" in refusal()
    assert naps == []


def test_a_downloaded_model_needs_no_hub(hub, tiny_folder, contrast_csv, monkeypatch):
    hub.files = {path.name: path.read_bytes() for path in tiny_folder.iterdir()}
    for name in hub.files:
        huggingface_hub.hf_hub_download("someone/whole", name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert itiviz.build("someone/whole", contrast_csv, limit=10).model.revision == COMMIT


@pytest.mark.parametrize(
    ("family", "sizes", "advice"),
    [
        ("bart", {}, "Choose a causal"),
        ("llama", {"intermediate_size": 2**40}, "Choose a smaller model"),
    ],
)
def test_an_unusable_model_is_refused_before_its_download(family, sizes, advice, hub, refusal):
    hub.files = config_file(family, **sizes)
    assert advice in refusal()
    assert {Path(path).name for path in hub.paths if "/resolve/" in path} == {
        "config.json",
        "adapter_config.json",
    }


def test_a_download_with_nowhere_to_go_names_the_hubs_cache(hub, refusal, tmp_path):
    hub.files = config_file()
    with disks.read_only(tmp_path / "hub"):
        assert "HF_HOME" in refusal()
    ref = ModelRef("someone/tiny", "a" * 40)
    with pytest.raises(ItivizError, match=r"No space.*HF_HOME"), loading(ref):
        raise OSError(errno.ENOSPC, "No space left on device")
