"""The frame around every page: its title, the sidebar with the menu, and its error messages.

A page's script is one block, `with shell.page(title, purpose): ...`. The *view* holds the visitor's
choices, and `url` copies it from and to the address bar. Among them is the open *study*, one model
probed on one data set, which the sidebar lets the visitor change.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.ui.shared import demo, open_study, permissions, progress, text, url, view, visitor

HOME = "app.py"
HEADS = "pages/1_Heads.py"
STEER = "pages/2_Steer.py"
EVALUATE = "pages/3_Evaluate.py"
ASSUMPTIONS = "pages/4_Assumptions.py"
BENCHMARK = "pages/5_Benchmark.py"
COMPARE = "pages/6_Compare.py"

_MENU = {
    HOME: ("Home", ":material/home:"),
    STEER: ("Steer", ":material/tune:"),
    HEADS: ("Heads", ":material/grid_on:"),
    EVALUATE: ("Evaluate", ":material/query_stats:"),
    ASSUMPTIONS: ("Assumptions", ":material/fact_check:"),
    COMPARE: ("Compare", ":material/compare:"),
    BENCHMARK: ("Benchmark", ":material/leaderboard:"),
}
_RESEARCH_TOOLS = (COMPARE, BENCHMARK)
_STYLE = f"<style>{Path(__file__).with_name('shell.css').read_text('utf-8')}</style>"


@contextmanager
def page(title: str, purpose: str | Callable[[], str]) -> Iterator[None]:
    """Read the URL and draw the frame, let the block draw the page, then update the URL.

    An error that the user can act on ends the block and is shown as a message. `purpose` is a
    function if its words depend on the open study.
    """
    is_home = title == "itiviz"
    demo.start_if_exposed()  # Restrict the app to a public demo if other machines can reach it.
    url.read()  # This comes first, because Streamlit can cancel a run at any drawing call.
    tab_title = title if is_home else f"{title} · itiviz"
    # A number as the sidebar's state is its width in pixels.
    st.set_page_config(tab_title, "🧭", layout="wide", initial_sidebar_state=230)
    heading = st.container(key="heading", horizontal=True)
    with heading:
        st.html(_STYLE + visitor.cookie_script(), unsafe_allow_javascript=True)
        st.title(title, anchor=False, width="content")
    with text.errors_as_notices():
        open_study.open_finished_build()
        open_study.open_on_arrival(on_steer_page=title == "Steer")
    heading.caption(purpose() if callable(purpose) else purpose, width="content")
    with st.sidebar:
        menu = st.container(key="menu").empty()
        _update_url_and_menu(menu)  # At once, or a click could fall into the emptied menu.
        with st.container(key="open-study"), text.errors_as_notices():
            open_study.picker()
        page_shows_build = is_home or (title == "Heads" and not open_study.current())
        if open_study.is_building() and not page_shows_build:
            progress.show_if_running(open_study.BUILD_SLOT)
    with text.errors_as_notices():
        yield
    _update_url_and_menu(menu)  # The page may have changed the view as it ran.


def _update_url_and_menu(menu: DeltaGenerator) -> None:
    url.write()
    with menu.container():
        for path in _MENU:
            if path not in _RESEARCH_TOOLS:
                link(path)
        st.caption("Research tools")
        for path in _RESEARCH_TOOLS:
            link(path)


def link(path: str, label: str | None = None) -> None:
    """Draw a link to another page that carries all the visitor's choices along."""
    name, icon = _MENU[path]
    st.page_link(path, label=label or name, icon=icon, query_params=url.current_query())


def require_study() -> Study | None:
    """Return the open study, or say how to get one and return None."""
    if study := open_study.current():
        return study
    if not permissions.current().can_run_jobs:
        if saved.studies():
            text.notice("Pick a study in the sidebar.")
        else:
            text.notice("This demo has no study.")
        return None
    requested = view.current().study
    is_requested = requested.id or requested.model or not requested.has_default_data
    if is_requested:
        text.notice("This link's study is not saved here. Home is set to build it.")
    elif saved.studies():
        text.notice("No study is open. Pick one in the sidebar, or build one.")
    else:
        text.notice(f"No study is open yet. A study is {open_study.definition('contrast')}.")
    link(HOME if is_requested else HEADS, "Build a study")
    return None
