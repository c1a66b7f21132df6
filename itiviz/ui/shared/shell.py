"""What every page has: its menu, the open study, the running build and its error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import LEARNED, is_trained
from itiviz.ui.shared import demo, progress, text, view

BUILD = "build"
NEXT_DIRECTION = "next direction"  # What replaces the built-in offsets once a first study is built.
HOME, HEADS, STEER = "app.py", "pages/1_Heads.py", "pages/2_Steer.py"
EVALUATE, COMPARE = "pages/3_Evaluate.py", "pages/6_Compare.py"
ASSUMPTIONS, BENCHMARK = "pages/4_Assumptions.py", "pages/5_Benchmark.py"
_MENU = {
    HOME: ("Home", ":material/home:"),
    HEADS: ("Heads", ":material/grid_on:"),
    COMPARE: ("Compare", ":material/compare:"),
    STEER: ("Steer", ":material/tune:"),
    EVALUATE: ("Evaluate", ":material/query_stats:"),
    ASSUMPTIONS: ("Assumptions", ":material/fact_check:"),
    BENCHMARK: ("Benchmark", ":material/leaderboard:"),
}
_STYLE = """<style>
[data-testid="stMainBlockContainer"] {padding: 2.5rem 2.5rem 4rem; max-width: 90rem}
[data-testid="stHeader"] {background: transparent; pointer-events: none}
[data-testid="stHeader"] button {pointer-events: auto}
h1 {font-size: 2rem !important; padding-bottom: 0 !important}
h3 {font-size: 1.25rem !important}
</style>"""


@contextmanager
def page(title: str, purpose: str) -> Iterator[None]:
    name = title if title == "itiviz" else f"{title} · itiviz"
    st.set_page_config(name, "🧭", layout="wide", initial_sidebar_state=230)
    st.html(_STYLE)
    demo.start_if_exposed()
    view.read_url()
    _take_finished_build()
    with st.sidebar:
        menu = st.empty()
        _study_picker()
        if title != "itiviz":
            running_build()
    _publish(menu)
    st.title(title, anchor=False)
    st.caption(purpose)
    try:
        yield
    except ItivizError as error:
        text.notice(str(error), "error")
    _publish(menu)


def _publish(menu: DeltaGenerator) -> None:
    """Put the view in the URL and in the menu's links. A page may change it as it runs."""
    view.write_url()
    with menu.container():
        for path in _MENU:
            link(path)


def link(path: str, label: str | None = None) -> None:
    name, icon = _MENU[path]
    parameters = view.to_parameters(view.current())
    st.page_link(path, label=label or name, icon=icon, query_params=parameters)


def current_study() -> Study | None:
    study = next((study for study in saved.studies() if study.id == view.current().study), None)
    return study and _kept(study.id, study.created)


@lru_cache(maxsize=4)
def _kept(study_id: str, created: str) -> Study:
    """One object for all visitors, so that its arrays are read once."""
    return saved.open_study(study_id)


def study() -> Study | None:
    """The open study. Without one, the page says how to get one."""
    if found := current_study():
        return found
    if demo.on():
        text.notice(
            "Pick a study in the sidebar." if saved.studies() else "This demo has no study."
        )
        return None
    if view.current().study or view.current().model:
        text.notice("This link's study is not saved here. Home is set to build it.")
    else:
        text.notice("No study is open yet. A study is one model probed on one data set.")
    link(HOME, "Build a study")
    return None


def adopt(study: Study) -> None:
    """Open a study. Heads and α do not carry over from one that was built differently."""
    state, recipe = view.current(), study.recipe
    if state.study and not _is_described(study):
        state.head, state.alpha, state.k, state.heads, state.picked = "", None, None, "top", ()
        state.alphas = state.ks = ""
        if state.direction != "auto" and is_trained(state.direction):
            state.turn_to("auto")
    state.study, state.model, state.data = study.id, recipe.model or "", recipe.data
    state.limit, state.seed = recipe.limit, recipe.seed
    st.session_state.pop("draft", None)


def _is_described(study: Study) -> bool:
    state, recipe = view.current(), study.recipe
    described = (state.model or recipe.model, state.data, state.limit, state.seed)
    return described == (recipe.model, recipe.data, recipe.limit, recipe.seed)


def running_build() -> bool:
    """Show the build's progress, if one is running."""
    job = jobs.latest(BUILD)
    if job and job.running:
        view.current().job = job.id
        progress.watch(job)
    return bool(job and job.running)


def _take_finished_build() -> None:
    state, job = view.current(), jobs.latest(BUILD)
    if job and job.id == state.job:
        if job.running:
            return
        following = st.session_state.pop(NEXT_DIRECTION, None)
        if job.result:
            adopt(job.result)
            if following and state.direction == LEARNED:
                state.turn_to(following)
        st.session_state["last build"] = job
    state.job = ""


def _study_picker() -> None:
    """A visitor who has chosen nothing gets the newest study that fits their link.

    One of true and false answers comes first, as every page can use it.
    """
    state, studies = view.current(), {study.id: study for study in saved.studies()}
    if not state.study:
        unspecific = (state.model, state.data, state.limit, state.seed) == ("", "starter", None, 0)
        fitting = (study for study in studies.values() if unspecific or _is_described(study))
        if newest := min(fitting, key=lambda study: study.kind != "contrast", default=None):
            adopt(newest)
    if studies:
        st.session_state["study"] = state.study if state.study in studies else None
        st.selectbox(
            "Study",
            studies,
            format_func=lambda study_id: studies[study_id].title,
            key="study",
            on_change=lambda: adopt(studies[st.session_state["study"]]),
        )
    if state.study in studies:
        st.html(text.small(studies[state.study].title))
