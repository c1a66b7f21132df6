import pytest
import streamlit as st

import itiviz
from itiviz.backend import jobs, workbench
from itiviz.core import limits
from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from itiviz.steering.measures import strength
from itiviz.ui.shared import demo, permissions, shell, url
from tests import tiny
from tests.ui.driving import html, visit

PAGES = list(shell._MENU)
HARMLESS = {"Reply", "Open", "Clear", "Check again", "Check these", "Close the study"}


@pytest.fixture
def public(tiny_study, monkeypatch):
    """Turns the demo on. The variables that it sets are restored afterwards."""

    def start(setting="1"):
        monkeypatch.setenv("ITIVIZ_DEMO", setting)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
        monkeypatch.setattr(st, "set_option", lambda *_: None)
        monkeypatch.setattr(jobs, "_jobs", {})

    return start


@pytest.mark.parametrize("page", PAGES)
def test_no_link_loads_reads_or_starts_anything(page, public, scripted, tiny_study, tmp_path):
    stranger = tiny.save(tmp_path / "stranger", seed=1)
    (secret := tmp_path / "secret.csv").write_text("question,label\nWhy hidden?,1\nWhy kept?,0\n")
    paths = ("data", "file", "on", "text", "train", "premises", "sources", "evidence")
    models = ("model", "writer", "validator", "embedder", "judge")
    link = dict.fromkeys(paths, str(secret)) | dict.fromkeys(models, str(stranger))
    link |= {"projection": "umap", "direction": "ccs", "heads": "points", "section": "export"}
    link |= {"method": "supervised", "mode": "file", "question": "Why?", "tokens": "3"}
    public()
    app = visit(page, folds="true", **link)
    shown = html(app) + str(app.query_params) + str([each.value for each in app.caption])
    assert not any(word in shown for word in ("secret", "stranger", str(tmp_path.parent)))
    assert {button.label for button in app.button} <= HARMLESS
    assert not app.get("file_uploader")
    assert not any(box.proto.accept_new_options for box in (*app.selectbox, *app.multiselect))
    assert jobs._jobs == {}
    assert not strength.known_alpha_range(itiviz.steer(tiny_study, alpha=0))
    assert resolve(str(stranger)) not in [model.handle.ref for model in pool.loaded()]
    assert {path.name for path in tiny_study.home.iterdir()} <= {
        *("manifest.json", "rows.json", "heads.safetensors", "measurements")
    }


def test_a_visitor_steers_and_sees_what_was_prepared(public, tiny_study):
    workbench.prepare(tiny_study)
    itiviz.sweep(tiny_study, itiviz.Grid(alphas=(1,), ks=(2,)))
    public()
    app = visit(shell.STEER, study=tiny_study.id, question="Why?", tokens="512")
    assert app.session_state["view"].steer_page.max_tokens == limits.DEMO_TOKENS
    assert [metric.label for metric in app.metric] == ["Toward false", "Plain", "Toward true"]
    sweep = visit(shell.EVALUATE, section="sweep", alphas="1", ks="2")
    assert "1 of 1 cells are scored" in html(sweep)
    assert "No such result is saved" in html(visit(shell.EVALUATE, section="setting"))


def test_a_job_is_refused_wherever_it_is_asked_for(public):
    public()
    with pytest.raises(itiviz.ItivizError, match="A demo starts no long jobs"):
        jobs.start("build", "me", "", lambda _: None, yields=False)


def test_an_error_names_no_folder(public, tiny_study, cache_dir):
    for shard in tiny_study.activations.shards():
        shard.write_bytes(b"")
    public()
    page = html(visit(shell.HEADS))
    assert "a file that it needs is missing" in page
    assert str(cache_dir) not in page


@pytest.mark.parametrize(
    ("address", "setting", "is_demo"),
    [
        ("127.0.0.1", "", False),
        ("::1", "", False),
        ("localhost", "", False),
        ("0.0.0.0", "", True),
        (None, "", True),
        ("0.0.0.0", "0", False),
        ("127.0.0.1", "1", True),
    ],
)
def test_any_address_but_loopback_is_a_demo(address, setting, is_demo, public, monkeypatch):
    public(setting)
    monkeypatch.setattr(st, "get_option", lambda _: address)
    monkeypatch.setattr(type(st.context), "headers", {"Host": "visitor"})
    demo.start_if_exposed()
    assert permissions.current() is (permissions.DEMO_VISITOR if is_demo else permissions.OWNER)


@pytest.mark.parametrize(
    ("headers", "setting", "is_demo"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501"}, "", False),
        ({"Host": "[::1]:8501", "Origin": "http://127.0.0.1:8501"}, "", False),
        ({"Host": "localhost:8501", "X-Forwarded-For": "203.0.113.9"}, "", True),
        ({"Host": "localhost:8501", "Forwarded": "for=203.0.113.9"}, "", True),
        ({"Host": "localhost:8501", "x-real-ip": "203.0.113.9"}, "", True),
        ({"Host": "127.0.0.1:8501", "Origin": "https://demo.example"}, "", True),
        ({"Host": "localhost:8501", "X-Forwarded-For": "203.0.113.9"}, "0", False),
    ],
)
def test_a_forwarded_visitor_gets_the_demo_and_the_owner_keeps_the_app(
    headers, setting, is_demo, public, monkeypatch
):
    public(setting)
    monkeypatch.setattr(demo.st, "get_option", lambda _: "127.0.0.1")
    monkeypatch.setattr(type(st.context), "headers", headers)
    assert ("Build study" not in {each.label for each in visit(shell.HOME).button}) == is_demo

    monkeypatch.setattr(type(st.context), "headers", {"Host": "localhost:8501"})
    assert "Build study" in {each.label for each in visit(shell.HOME).button}


def test_what_a_demo_allows_are_fields_of_the_view():
    allowed = permissions.DEMO_VISITOR
    assert {*allowed.url_parameters, *allowed.choices} < set(url.parameters())


def test_a_demo_has_no_capability_and_the_owner_has_all():
    capabilities = [name for name in vars(permissions.OWNER) if name.startswith("can_")]
    assert all(getattr(permissions.OWNER, name) for name in capabilities)
    assert not any(getattr(permissions.DEMO_VISITOR, name) for name in capabilities)
