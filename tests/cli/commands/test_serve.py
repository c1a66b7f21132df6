import os
import socket

import pytest

import itiviz
from itiviz.cli.main import main
from itiviz.core import settings
from itiviz.steering.measures import effect


@pytest.fixture
def flags(monkeypatch):
    """What Streamlit would be started with. Nothing listens."""
    given = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: given.extend(arguments))
    monkeypatch.setattr("itiviz.cli.commands.serve._check_port_is_free", lambda *_: None)
    monkeypatch.setattr(os, "dup2", lambda *_: None)
    monkeypatch.setenv("ITIVIZ_DEMO", "")
    return given


@pytest.mark.parametrize(
    ("options", "address", "is_demo", "is_private"),
    [
        ((), "127.0.0.1", False, True),
        (("--demo",), "127.0.0.1", True, False),
        (("--address", "0.0.0.0"), "0.0.0.0", True, False),
        (("--address", "0.0.0.0", "--no-demo"), "0.0.0.0", False, False),
    ],
)
def test_the_address_decides_on_a_demo(options, address, is_demo, is_private, flags, capfd):

    with pytest.raises(SystemExit):
        main(["app", *options])
    assert f"--server.address={address}" in flags
    assert settings.demo_setting() == (is_demo if options else None)
    assert ("--server.allowedHosts=*" not in flags) == is_private
    assert ("Warning" in capfd.readouterr().out) == (not is_demo and not is_private)


def test_a_taken_port_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = run("app", "--port", taken.getsockname()[1])
    assert status == 1
    assert "Give another --port" in error


def test_prepare_measures_what_the_steer_page_shows(record, tiny_study):
    assert record("prepare", "--no-checker")["studies"] == [tiny_study.id]
    assert effect.known_effect(itiviz.steer(tiny_study))


def test_columns_are_mapped_with_a_flag(run, record, tiny_folder, contrast_csv, tmp_path):
    (file := tmp_path / "a.csv").write_text(contrast_csv.read_text().replace("label", "Right?"))
    assert "--column question=" in run("data", file)[2]
    assert "OURS=THEIRS" in run("data", file, "--column", "label")[2]
    read = record("data", file, "--column", "label=right?")
    assert (read["rows"], record("data", read["path"])["positives"]) == (160, 80)
    built = record("build", "--model", tiny_folder, "--data", file, "--column", "label=Right?")
    assert built["study"] == itiviz.build(tiny_folder, contrast_csv).id
