"""What every page has: its menu, the open study, the running build and its error messages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from itiviz.core.errors import ItivizError, encodable, explaining_system
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Chat
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import LEARNED, is_trained
from itiviz.steering.learning.shipped import is_model_downloaded
from itiviz.ui.shared import demo, progress, text, view, visitor, widgets

BUILD = "build"
NEXT_DIRECTION = "next direction"  # What replaces the built-in offsets once a study is opened.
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
    demo.start_if_exposed()
    view.read_url()  # Before any drawing, at which a run can be cancelled.
    st.set_page_config(name, "🧭", layout="wide", initial_sidebar_state=230)
    st.html(_STYLE + visitor.script(), unsafe_allow_javascript=True)
    _take_finished_build()
    with st.sidebar:
        menu = st.empty()
        text.reporting(partial(_study_picker, is_steer=title == _MENU[STEER][0]))()
        if title != "itiviz" and is_building():
            progress.running(BUILD)
    _publish(menu)
    st.title(title, anchor=False)
    st.caption(purpose)
    try:
        with explaining_system():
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
    with suppress(ItivizError):
        return _kept(study_id := view.current().study, saved.open_study(study_id).created)
    return None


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
    elif saved.studies():
        text.notice("No study is open. Pick one in the sidebar, or build one.")
    else:
        text.notice("No study is open yet. A study is one model probed on one data set.")
    link(HOME, "Build a study")
    return None


def adopt(study: Study) -> None:
    """Open a study. Heads and α do not carry over from one that was built differently."""
    state, recipe = view.current(), study.recipe
    if state.study and not _is_described(study):
        state.head, state.alpha, state.k, state.heads, state.picked = "", None, None, "top", ()
        state.alphas, state.ks, state.ranking = "", "", "accuracy"
        if state.direction != "auto" and is_trained(state.direction):
            state.turn_to("auto")
    following = st.session_state.pop(NEXT_DIRECTION, None)
    if following and state.direction in (LEARNED, "auto"):
        state.turn_to(following)
    if recipe.chat or state.chat:
        _start_on(recipe.chat)
    state.result = state.result if state.study in ("", study.id) else ""
    if state.other == study.id or (state.study and state.model != recipe.model):
        state.other, state.others = "", ()
    _describe(study)


def _start_on(chat: Chat | None) -> None:
    state = view.current()
    state.chat, state.telling = bool(chat), chat.system if chat else ""
    state.system = chat.system if chat else NEUTRAL_SYSTEM


def _describe(study: Study) -> None:
    state, recipe = view.current(), study.recipe
    state.study, state.model, state.data = study.id, recipe.model or "", recipe.data
    state.limit, state.seed = recipe.limit, recipe.seed


def _is_described(study: Study) -> bool:
    state, recipe = view.current(), study.recipe
    described = (state.model or recipe.model, state.data, state.limit, state.seed)
    return described == (recipe.model, recipe.data, recipe.limit, recipe.seed)


def offers_built_in() -> bool:
    """A demo downloads nothing, so it has the built-in offsets only if it has their model."""
    return not demo.on() or is_model_downloaded()


def is_building() -> bool:
    """Whether this visitor's own build is running."""
    return bool((job := progress.own(BUILD)) and job.running)


def _take_finished_build() -> None:
    """Only in the tab that waits for it."""
    state, job = view.current(), progress.own(BUILD)
    if not (job and job.id == state.job):
        state.job = ""
    elif not job.running and job.result:
        adopt(job.result)
        state.job = ""


def study_labels(studies: Sequence[Study]) -> dict[str, str]:
    """The data comes first, as a closed box shows little. Studies of one title are numbered."""
    counts, seen, labels = Counter(study.title for study in studies), Counter[str](), {}
    for study in sorted(studies, key=lambda study: study.created):
        seen[study.title] += 1
        data = encodable(Path(study.recipe.data).name)
        label = f"{data} · {study.title.replace(f' on {data}', '', 1)}"
        numbered = f"#{seen[study.title]} {label} · {text.when(study.created)}"
        labels[study.id] = numbered if counts[study.title] > 1 else label
    return {study.id: labels[study.id] for study in studies}


def _study_picker(*, is_steer: bool) -> None:
    """A visitor who arrives having chosen nothing gets the newest study that fits their link.

    One of true and false answers comes first, as every page can use it. A link to the built-in
    offsets' answer opens no study, so that it shows the same whatever is saved here.
    """
    state, studies = view.current(), {study.id: study for study in saved.studies()}
    asks_built_in = is_steer and state.question and state.means_built_in and offers_built_in()
    if not (state.study or asks_built_in or st.session_state.get("arrived")):
        unspecific = (state.model, state.data, state.limit, state.seed) == ("", "starter", None, 0)
        fitting = (study for study in studies.values() if unspecific or _is_described(study))
        if newest := min(fitting, key=lambda study: study.kind != "contrast", default=None):
            adopt(newest)
    if not asks_built_in:
        st.session_state["arrived"] = True
    if studies:
        labels = study_labels([*studies.values()])
        tied = widgets.one_of("study", labels, edit=lambda chosen: adopt(studies[chosen]))
        st.selectbox("Study", placeholder="None is open", **tied)
    if study := studies.get(state.study):
        is_bare = (state.model, state.telling, state.system) == ("", "", NEUTRAL_SYSTEM)
        if study.recipe.chat and is_bare:  # A link that gives only the study's id.
            _start_on(study.recipe.chat)
        _describe(study)
        text.caption(f"{study.title}, built {text.when(study.created)}.")
    elif state.study:
        text.notice("The study that was chosen is not saved here.", "warning")
