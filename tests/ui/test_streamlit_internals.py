"""These fail when a Streamlit release moves one of the internal names that itiviz uses."""

import importlib.metadata
from pathlib import Path

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from itiviz.ui import streamlit_internals


def test_a_page_is_told_from_other_threads_and_from_the_back_button():
    def page():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from itiviz.ui import streamlit_internals

        st.text(streamlit_internals.is_running_page())
        st.text(streamlit_internals.is_history_navigation())
        get_script_run_ctx().is_history_navigation = True
        st.text(streamlit_internals.is_history_navigation())

    app = AppTest.from_function(page, default_timeout=60).run()
    assert not app.exception
    assert [line.value for line in app.text] == ["True", "False", "True"]
    assert not streamlit_internals.is_running_page()
    assert not streamlit_internals.is_history_navigation()


def test_installed_packages_are_scanned_only_outside_the_block(monkeypatch):
    scans = []

    def no_packages():
        scans.append("scan")
        return []

    monkeypatch.setattr(importlib.metadata, "distributions", no_packages)
    with streamlit_internals.without_component_scan():
        BidiComponentManager().discover_and_register_components(start_file_watching=False)
    assert not scans
    BidiComponentManager().discover_and_register_components(start_file_watching=False)
    assert scans


def test_the_command_line_runs_in_this_process(capsys):
    streamlit_internals.run_command_line(["--version"])
    assert "Streamlit, version" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["streamlit.runtime", "streamlit.web", "manifest_scanner"])
def test_no_other_module_uses_them(name):
    own_file = Path(streamlit_internals.__file__)
    users = [path for path in own_file.parent.rglob("*.py") if name in path.read_text("utf-8")]
    assert users == [own_file]
