"""Which study is open in this tab, and the sidebar box that opens another.

A study is one model probed on one data set, and its *recipe* says how it was built. The view (the
visitor's choices) holds the open study's id and also its recipe, so that a link can rebuild the
study on another machine. Opening a study resets the choices that made sense only for the last one.

Several of those choices are about *steering*, which adds α times a direction to K attention heads.
The *built-in offsets* are a trained steering that ships with itiviz and needs no study. The view's
`protocol` is the Evaluate page's settings.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import streamlit as st

from itiviz.core.errors import ItivizError, encodable
from itiviz.data.dataset import SetKind
from itiviz.data.poles import TRUTH, Poles
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Chat
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import LEARNED, is_trained
from itiviz.steering.learning.shipped import is_model_downloaded
from itiviz.ui.shared import permissions, progress, text, view
from itiviz.ui.shared.view import SteeringView, StudyView
from itiviz.ui.shared.widgets import Binding

BUILD_SLOT = "build"  # The name of the background jobs that build a study. One runs at a time.
NEXT_DIRECTION = "next direction"
"""A `session_state` key: the direction that replaces the built-in offsets once a study opens."""
DATA_IN_WORDS = {
    "starter": "the starter set of true and false answers",
    "starter-premises": "the starter set of sound and flawed questions",
}


def current() -> Study | None:
    """Return the open study, or None if there is none or it is not saved here."""
    study_id = view.current().study.id
    try:
        return _cached_study(study_id, saved.open_study(study_id).created)
    except ItivizError:
        return None


def poles() -> Poles:
    """Return the open study's words for true and false."""
    study = current()
    return study.poles if study else TRUTH


@lru_cache(maxsize=4)
def _cached_study(study_id: str, created: str) -> Study:
    """Share one object among all visitors, so that its arrays are read once.

    `created` is only part of the cache key: a study that is built again keeps its id.
    """
    return saved.open_study(study_id)


def switch_to(study: Study) -> None:
    """Open a study in this tab."""
    state = view.current()
    previous_id = state.study.id
    if previous_id and not _matches_view(study):
        _reset_steering()
    next_direction = st.session_state.pop(NEXT_DIRECTION, None)
    if next_direction and state.steering.direction in (LEARNED, "auto"):
        state.switch_direction(next_direction)
    if study.recipe.chat or state.protocol.chat:
        _use_chat(study.recipe.chat)
    if previous_id not in ("", study.id):
        state.evaluate.result = ""
    changes_model = previous_id and state.study.model != study.recipe.model
    # The Compare page needs other studies than the open one, and of the same model.
    if changes_model or state.compare.other == study.id:
        state.compare.other = ""
        state.compare.others = ()
    _copy_recipe_to_view(study)


def close() -> None:
    """Leave this tab without a study. Steer and Evaluate then use the built-in steering."""
    state = view.current()
    _reset_steering()
    _use_chat(None)
    state.steering = SteeringView()
    state.study = StudyView(build_job=state.study.build_job)
    state.evaluate.result = ""
    state.compare.other = ""
    state.compare.others = ()


def _reset_steering() -> None:
    """Forget the heads and α, which do not carry over from a study that was built differently."""
    state = view.current()
    direction = state.steering.direction
    if direction != "auto" and is_trained(direction):  # The new study may not have trained it.
        direction = "auto"
    state.steering = SteeringView(direction=direction)
    state.heads.head = ""
    state.sweep.alphas = ""  # The sweep is Evaluate's grid of α and K.
    state.sweep.ks = ""


def _use_chat(chat: Chat | None) -> None:
    """Give Steer and Evaluate the system prompt that a study was built with, or their defaults."""
    state = view.current()
    state.protocol.chat = bool(chat)
    state.protocol.system = chat.system if chat else ""
    state.steer_page.system = chat.system if chat else NEUTRAL_SYSTEM


def _copy_recipe_to_view(study: Study) -> None:
    state = view.current().study
    state.id = study.id
    state.model = study.recipe.model or ""
    state.data = study.recipe.data
    state.limit = study.recipe.limit
    state.seed = study.recipe.seed


def _matches_view(study: Study) -> bool:
    """Return whether the study was built as the view describes. An empty model matches any."""
    state = view.current().study
    recipe = study.recipe
    if state.model and state.model != recipe.model:
        return False
    return (state.data, state.limit, state.seed) == (recipe.data, recipe.limit, recipe.seed)


def can_use_built_in() -> bool:
    """Return whether the built-in offsets' model is on disk, or this visitor may download it."""
    return permissions.current().can_configure or is_model_downloaded(view.current().study.model)


def is_building() -> bool:
    """Return whether this visitor's own build is running."""
    job = progress.own_job(BUILD_SLOT)
    return job is not None and job.running


def open_finished_build() -> None:
    """Open the study that a build has just finished, but only in the tab that waits for it."""
    state = view.current().study
    job = progress.own_job(BUILD_SLOT)
    if job is None or job.id != state.build_job:
        state.build_job = ""
    elif not job.running and job.result:
        switch_to(job.result)
        state.build_job = ""


def labels(studies: Sequence[Study]) -> dict[str, str]:
    """Return a label for each study, by id. Studies that share a title are numbered by age."""
    title_counts = Counter(study.title for study in studies)
    numbers = Counter[str]()
    by_id = {}
    for study in sorted(studies, key=lambda study: study.created):
        data = encodable(Path(study.recipe.data).name)
        rest_of_title = study.title.replace(f" on {data}", "", 1)
        label = f"{data} · {rest_of_title}"  # The data is first, as a closed box shows little.
        if title_counts[study.title] > 1:
            numbers[study.title] += 1
            label = f"#{numbers[study.title]} {label} · {text.local_time(study.created)}"
        by_id[study.id] = label
    return {study.id: by_id[study.id] for study in studies}


def open_on_arrival(*, on_steer_page: bool) -> None:
    """Open a study on a tab's first visit, and fill in what a link leaves unsaid of its study."""
    state = view.current()
    studies = {study.id: study for study in saved.studies()}

    # A link to an answer of the built-in offsets opens no study, so that it shows the same
    # whatever is saved here.
    asks_for_built_in = (
        on_steer_page and state.question.text and state.means_built_in and can_use_built_in()
    )
    if not asks_for_built_in:
        if not state.study.id and not st.session_state.get("arrived"):
            _open_default(studies.values())
        st.session_state["arrived"] = True

    if study := studies.get(state.study.id):
        has_system_prompt = state.protocol.system or state.steer_page.system != NEUTRAL_SYSTEM
        # A link with only the study's id says nothing of its chat, so the recipe supplies that.
        link_gives_only_id = not state.study.model and not has_system_prompt
        if study.recipe.chat and link_gives_only_id:
            _use_chat(study.recipe.chat)
        _copy_recipe_to_view(study)


def picker() -> None:
    """Name the open study in full, and offer the other saved ones in a box that has room."""
    open_id = view.current().study.id
    studies = {study.id: study for study in saved.studies()}
    if study := studies.get(open_id):
        st.html(f"{text.small('Open study')}<br>{text.strong(title(study))}")
        if study.recipe.data not in DATA_IN_WORDS:  # Or the title has said as much.
            text.caption(f"A study is {definition(study.kind, study.poles)}.")
    elif open_id:
        text.notice("The study that was chosen is not saved here.", "warning")
    elif studies:
        text.caption(f"No study is open. A study is {definition('contrast')}.")
    if set(studies) - {open_id}:
        binding = Binding("study", open_id, lambda study_id: switch_to(studies[study_id]))
        options = binding.for_select(labels(list(studies.values())))
        # The key closes the popover once another study is open.
        with st.popover("Change study" if study else "Open a study", key=f"studies {open_id}"):
            st.selectbox("Study", placeholder="None is open", width=420, **options)
    if study and can_use_built_in():
        about = "The study stays saved. Steer and Evaluate then use the built-in steering."
        st.button("Close the study", on_click=close, help=about, type="tertiary")


def definition(kind: SetKind, set_poles: Poles = TRUTH) -> str:
    """Return what a study of this kind is, as the end of a sentence."""
    if kind == "premise":
        return "a model read on a set of questions, some of which assume something false"
    return f"a model read on a set of {set_poles.wanted} and {set_poles.unwanted} answers"


def title(study: Study) -> str:
    """Return the study's title, with a built-in data set named in words."""
    data = study.recipe.data
    if data not in DATA_IN_WORDS:
        return study.title
    return study.title.replace(f" on {data}", f" read on {DATA_IN_WORDS[data]}", 1)


def _open_default(newest_first: Iterable[Study]) -> None:
    """Open the newest study that fits the link, if any does.

    A study of true and false answers (kind "contrast") is preferred, as every page can use it.
    """
    requested = view.current().study
    any_will_do = not requested.model and requested.has_default_data
    candidates = [study for study in newest_first if any_will_do or _matches_view(study)]
    preferred = [study for study in candidates if study.kind == "contrast"]
    if preferred:
        switch_to(preferred[0])
    elif candidates:
        switch_to(candidates[0])
