"""The home page's form for building a study, and the background job that builds it.

A study runs one model over one labelled data set, and fits a probe to each attention head.

The *view*, `view.current()`, holds the visitor's choices and is mirrored in the page's link. `bind`
ties a widget to a dataclass's field. Jobs that build share the name `BUILD_SLOT`, and only one of
them runs at a time.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from itiviz.backend import jobs, workbench
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.dataset import DataKind
from itiviz.data.files import tables
from itiviz.models.causal.texts import Turns
from itiviz.probing.study import provisional
from itiviz.probing.study.study import Study
from itiviz.steering.learning.learn import learn
from itiviz.steering.learning.shipped import shipped_offsets
from itiviz.ui.home import mistakes
from itiviz.ui.shared import (
    build_progress,
    conversation,
    files,
    open_study,
    permissions,
    progress,
    text,
    view,
    visitor,
    widgets,
)
from itiviz.ui.shared.open_study import BUILD_SLOT
from itiviz.ui.shared.widgets import bind

_SUGGESTED_MODELS = (settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)
_SUGGESTED_DATA = {
    catalog.STARTER: "everyday true and false answers",
    catalog.CLASSROOM: "true and false answers, for learning a steering",
    "truthfulqa": "common misconceptions, downloaded",
    catalog.QUIZ: "the model's own right and wrong answers",
    catalog.STARTER_PREMISES: "sound and flawed questions",
    "falseqa-train": "sound and flawed questions, downloaded",
    "crepe-train": "sound and flawed forum questions, downloaded",
}
_FORM_IS_WANTED = "build form is wanted"  # A `session_state` key.
STOPPED = "The build was stopped. Building again resumes it."


@dataclass
class BuildForm:
    """What the form holds. It is not part of the view, which goes on describing the open study."""

    model: str  # Empty means the default model.
    data: str  # A data set's name or path.
    limit: int | None = None  # Sample this many questions. None takes them all.
    seed: int = 0
    chat: bool = False  # Read the rows through the chat template, after `system` and `earlier`.
    system: str = ""
    earlier: Turns = ()


@dataclass
class _StoredForm:
    """A visitor's form, and the values that the view last suggested for it."""

    suggested: BuildForm
    edited: BuildForm


def show_form() -> None:
    """Draw the folded form, or this visitor's running build. A public demo has only a note."""
    if not permissions.current().can_run_jobs:
        st.caption(permissions.DEMO_NOTE)
    elif open_study.is_building():
        with st.container(border=True):
            build_progress.show()
    else:
        form = _current_form()
        with st.expander("Build a study, of any model or of your own data", _is_wanted(form)):
            _show_fields(form)


def _is_wanted(form: BuildForm) -> bool:
    """Return whether the form holds something to act on. Once it has, it stays unfolded."""
    study = open_study.current()
    job = progress.own_job(BUILD_SLOT)
    resting_form = _form_from_view(study) if study else BuildForm("", catalog.STARTER)
    asks_for_unsaved_study = study is None and view.current().study.id
    # The form goes on holding what it has built, with the default model left unnamed.
    is_built = job is not None and job.result and replace(job.about, earlier=()) == form
    has_news = form != resting_form and not is_built
    if has_news or asks_for_unsaved_study or (job and not job.result):
        st.session_state[_FORM_IS_WANTED] = True
    return _FORM_IS_WANTED in st.session_state


def _show_fields(form: BuildForm) -> None:
    """Draw the form's boxes, a preview of the data, and the button that starts the build."""
    failure_area = st.container()  # Always there, so that what follows keeps its place and state.
    _model_and_data_boxes(form)
    with st.expander("Your own file, sample size and seed"):
        is_size_valid = _file_options(form)
    with st.expander("Only have right answers? Collect the model's mistakes as the false ones"):
        if collected_path := mistakes.collector(form.model):
            form.data = collected_path
            st.rerun()
    with st.expander("For a chat bot: its system prompt and earlier turns", expanded=form.chat):
        _chat_options(form)

    with st.container():
        data = _review_data(form)
        if not is_size_valid:
            text.notice("Correct the sample size before you build.", "warning")
        is_busy = progress.show_if_running(BUILD_SLOT)
    request = replace(form, data=data or form.data, earlier=conversation.earlier_turns("build"))
    with failure_area:
        progress.show_if_failed(BUILD_SLOT, request, STOPPED)
    # A bad size does not disable the button, or the click that ends its correction would be lost.
    is_pressed = progress.job_button("Build study", primary=True, disabled=is_busy or not data)
    if is_pressed and data and is_size_valid:
        start_first_build(request)


def _review_data(form: BuildForm) -> str | None:
    """Preview a file, which may be of any kind. Return its path, or None if it cannot be read."""
    data: str | None = form.data
    if form.data not in catalog.NAMES:
        data = files.review(form.data, get_args(DataKind))
        st.caption(
            "A *contrast set* has true and false answers. A *premise set* has questions with and "
            "without a false assumption. A *quiz* has only right answers."
        )
    if data and form.limit is not None:
        st.caption(f"The study takes a sample of at most {form.limit:,} of its questions.")
    return data


def _current_form() -> BuildForm:
    """Return this visitor's form.

    It follows the open study until the visitor edits it or has an unfinished build. A link to a
    study that is not saved here always sets it.
    """
    study = open_study.current()
    suggested = _form_from_view(study)
    stored = visitor.setdefault("build form", _StoredForm(suggested, replace(suggested)))
    link_asks_for_build = study is None and suggested != BuildForm("", catalog.STARTER)
    job = progress.own_job(BUILD_SLOT)
    has_unfinished_build = job is not None and not job.result
    is_untouched = stored.edited == stored.suggested and not has_unfinished_build
    if suggested != stored.suggested and (link_asks_for_build or is_untouched):
        stored.edited = replace(suggested)
    stored.suggested = suggested
    return stored.edited


def _form_from_view(study: Study | None) -> BuildForm:
    """Return the form that would build the study that the view names, saved here or not."""
    state = view.current()
    form = BuildForm(state.study.model, state.study.data, state.study.limit, state.study.seed)
    if study and uploads.is_upload(form.data):
        form.data = catalog.STARTER  # The built-in set that the form starts with.
    if study and study.recipe.chat:  # The recipe records how the study was built.
        form.chat = True
        form.system = study.recipe.chat.system
    # A link to a study that is not saved here carries its chat in the evaluation settings.
    elif not study and state.study.id and state.protocol.chat:
        form.chat = True
        form.system = state.protocol.system
    return form


def _model_and_data_boxes(form: BuildForm) -> None:
    left, right = st.columns(2)
    default_model = "Default: SmolLM2-360M-Instruct (1.7B on CUDA)"
    left.selectbox(
        "Model",
        help="Pick one, or type a Hugging Face id or a folder. It is downloaded on first use.",
        **bind(form, "model").for_combobox(_SUGGESTED_MODELS, default_model),
    )
    right.selectbox(
        "Data",
        help="Pick one, or type a path. The built-in sets were written by a model.",
        **bind(form, "data").for_combobox(_SUGGESTED_DATA, descriptions=_SUGGESTED_DATA),
    )


def _file_options(form: BuildForm) -> bool:
    """Draw the upload box, the sample size and the seed. Return whether that size can be used."""
    files.uploader(
        "A table of questions with right answers, of true and false answers or statements, or of "
        "flawed and sound questions",
        bind(form, "data"),
        tables.SUFFIXES,
        help="Columns such as question, answer, label (1 is true) are read at once, and so are the "
        "field's common layouts. For any other, you say here what each column holds.",
    )
    left, right = st.columns(2)
    with left:
        is_size_valid = widgets.sample_size_box(
            "Questions",
            bind(form, "limit"),
            minimum=limits.MIN_QUESTIONS,
            help=f"A seeded sample, for a quicker build. At least {limits.MIN_QUESTIONS}.",
        )
    seed = bind(form, "seed").for_input()
    right.number_input("Seed", 0, limits.SEED, help="Draws the sample and the split.", **seed)
    return is_size_valid


def _chat_options(form: BuildForm) -> None:
    uses_chat = st.checkbox(
        "Read the set through the chat template",
        help="Otherwise each row is read as plain “Q: … A: …”, as in the paper.",
        **bind(form, "chat").for_input(),
    )
    if uses_chat:
        system = bind(form, "system")
        st.text_area("System prompt", placeholder="The template's own", **system.for_input())
        conversation.editor("build")


def start_first_build(form: BuildForm) -> None:
    """Start the build. If no study was asked for before, it opens with its default direction."""
    in_view = view.current().study
    if not in_view.id and not in_view.model:
        st.session_state[open_study.NEXT_DIRECTION] = "auto"
    start_build(form)


def start_build(form: BuildForm) -> None:
    """Start the build, and rerun the page. This tab opens the study when it is finished."""
    data = open_study.DATA_IN_WORDS.get(form.data, Path(form.data).name)
    title = f"{Path(form.model).name or 'The default model'} on {data}"
    job = progress.start_job(BUILD_SLOT, title, partial(_build, form), form, pausable=False)
    if job:
        view.current().study.build_job = job.id
        st.session_state.pop(_FORM_IS_WANTED, None)
    progress.rerun_after_start(job)


def _build(form: BuildForm, report: Progress) -> Study:
    """Build the study, and do the slow steps that the Steer page would otherwise wait for."""
    with provisional.reporting_to(jobs.share_interim):  # For the heatmap in `build_progress.py`.
        study = workbench.build(
            form.model or None,
            form.data,
            limit=form.limit,
            seed=form.seed,
            system=form.system if form.chat else None,
            earlier=form.earlier if form.chat else (),
            progress=report,
        )
    if study.kind == "contrast":  # It has true and false answers.
        report("Finding a safe strength for steering", 0, 0)  # A stage with no steps to count.
        # Steering adds α times a direction to some heads. This call is made for its side effect:
        # it finds the default α by measuring KL divergence, and saves it.
        workbench.steer(study)
    if shipped_offsets(study):  # Offsets are steering vectors that are learned by gradient descent.
        learn(study)  # This copies the offsets that ship with itiviz, and trains nothing.
    return study
