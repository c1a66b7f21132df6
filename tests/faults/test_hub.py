"""Steerings in a repository, through the real hub client and a hub on loopback."""

import json

import numpy as np
import pytest

import itiviz
from itiviz import ItivizError
from itiviz.models.identity import base_of, resolve
from itiviz.models.loading import load_causal
from itiviz.ui.shared import shell
from tests import tiny
from tests.faults.hubs import MISSING, point_at
from tests.ui.driving import html, visit, widget

NAME = "someone/steering"


def upload(hub, folder):
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def uploaded(hub, tiny_study, tmp_path):
    """The steering that the hub has. Its study is gone."""
    steering = itiviz.steer(tiny_study, alpha=5, heads=6)
    upload(hub, itiviz.save_for_hub(steering, tmp_path / "exported"))
    itiviz.remove_study(tiny_study.id)
    return itiviz.load_steering(tmp_path / "exported")


def test_its_name_works_in_python_and_in_commands(uploaded, hub, record, tmp_path):
    assert itiviz.load_steering(NAME) == uploaded
    with itiviz.steered(tiny.module(), f"{NAME}@v1"):
        assert f"/{NAME}/resolve/v1/steering.safetensors" in hub.paths
    answer = record("ask", "Why?", "--steering", NAME, "--max-tokens", 4)
    assert answer["steered"] == itiviz.ask("Why?", uploaded, max_tokens=4).steered
    exported = record("export", tmp_path / "again", "--format", "hub", "--steering", NAME)
    assert exported["usage"].startswith("hf upload")
    assert itiviz.load_steering(tmp_path / "again") == uploaded


def test_the_newest_is_fetched_and_then_needs_no_network(
    uploaded, hub, tmp_path, refusing_url, monkeypatch
):
    itiviz.load_steering(NAME)
    upload(hub, itiviz.save_for_hub(uploaded.at(2), tmp_path / "newer"))
    hub.commit = "b" * 40
    assert itiviz.load_steering(NAME).alpha == 2
    point_at(refusing_url, monkeypatch)
    assert itiviz.load_steering(NAME).alpha == 2


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((401, "RepoNotFound"), "no steering file or Hugging Face repository"),
        ((403, "GatedRepo"), "Accept its terms"),
        ((404, "RevisionNotFound"), "no revision v1"),
        (MISSING, "has no steering.safetensors"),
        ((503, ""), "Check the connection"),
    ],
)
def test_each_answer_of_the_hub_has_its_own_advice(answer, advice, hub):
    hub.otherwise = answer
    with pytest.raises(ItivizError, match=advice):
        itiviz.load_steering(f"{NAME}@v1")


def test_a_mistyped_path_is_not_sent_to_the_hub(hub):
    for path in ("out/steering.safetensors", "./out", "a/b/c", "out"):
        with pytest.raises(ItivizError, match="No steering file"):
            itiviz.load_steering(path)
    assert hub.paths == []


def test_the_page_opens_a_repository_and_asks_the_hub_once(uploaded, hub):
    app = visit(shell.STEER, file="missing", question="Why?", tokens="2")
    assert "missing was not opened" in html(app)
    widget(app, "text_input", "Or name its Hugging Face repository").set_value(NAME).run()
    assert "is open, for tiny-llama" in html(app)
    requests = len(hub.paths)
    assert not app.run().exception
    assert (len(hub.paths), app.query_params["file"]) == (requests, NAME)


def test_a_demo_downloads_no_steering(uploaded, hub, scripted, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    monkeypatch.setattr("streamlit.set_option", lambda *_: None)
    app = visit(shell.STEER, file=NAME)
    assert not any("repository" in box.label for box in app.text_input)
    with pytest.raises(ItivizError, match="Cannot download"):
        itiviz.load_steering(NAME)
    assert hub.paths == []


def test_the_pages_open_a_file_of_shifts(tiny_study, tmp_path):
    np.save(tmp_path / "mine.npy", np.ones((2, 4, 12)))
    link = {"study": tiny_study.id, "file": str(tmp_path / "mine.npy")}
    assert "shifts for 8 heads" in html(visit(shell.STEER, question="Why?", tokens="2", **link))
    assert "The steering in mine.npy" in html(visit(shell.EVALUATE, section="sweep", **link))


def test_an_adapters_base_is_fetched_at_the_revision_that_it_names(hub, tiny_folder, tmp_path):
    upload(hub, tiny_folder)
    adapter = tiny.save_adapter(tmp_path / "lora", tiny.module())
    config = json.loads((adapter / "adapter_config.json").read_text())
    config |= {"base_model_name_or_path": "someone/tiny", "revision": "v1"}
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    ref = resolve(str(adapter))
    assert "/someone/tiny/resolve/v1/config.json" in hub.paths
    assert base_of(ref).revision == hub.commit
    assert load_causal(ref).layout.shape == (2, 4, 12)
