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

from itiviz.backend import workbench
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.dataset import DataKind
from itiviz.data.files import tables
from itiviz.models.causal.texts import Turns
from itiviz.probing.study.study import Study
from itiviz.steering.learning.learn import learn
from itiviz.steering.learning.shipped import shipped_offsets
from itiviz.ui.home import mistakes
from itiviz.ui.shared import (
    conversation,
    files,
    open_study,
    permissions,
    progress,
    view,
    visitor,
    widgets,
)
from itiviz.ui.shared.open_study import BUILD_SLOT
from itiviz.ui.shared.widgets import bind

_SUGGESTED_MODELS = (settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)
_SUGGESTED_DATA = (*catalog.CONTRAST_NAMES, catalog.QUIZ, *catalog.TRAINING_NAMES)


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
    """Draw the form, or the progress of this visitor's build. A public demo has only a note."""
    if not permissions.current().can_run_jobs:
        st.caption(permissions.DEMO_NOTE)
        return
    st.subheader("Build a study")
    st.caption(
        "A study reads every attention head of one model on true and false answers, or on sound "
        "and flawed questions, and fits a probe (a linear classifier) to each. Given only right "
        "answers, it reads the model's own. The model is downloaded on first use."
    )
    if open_study.is_building() and progress.show_if_running(BUILD_SLOT):
        st.caption("You can reload or leave this page; the build goes on.")
        return
    failure_area = st.container()  # Always there, so that what follows keeps its place and state.
    form = _current_form()
    _model_and_data_boxes(form)
    with st.expander("Your own file, sample size and seed"):
        _file_options(form)
    with st.expander(
        "Make pairs to learn offsets from: your right answers and the model's mistakes"
    ):
        if collected_path := mistakes.collector(form.model):
            form.data = collected_path
            st.rerun()
    with st.expander("For a chat bot: its system prompt and earlier turns", expanded=form.chat):
        _chat_options(form)

    # This previews the data, which may be of any kind. It returns None if they cannot be read.
    data = files.review(form.data, get_args(DataKind), show_rows=form.data not in catalog.NAMES)
    if data and form.limit is not None:
        st.caption(f"The study takes a sample of at most {form.limit:,} of its questions.")
    request = replace(form, data=data or form.data, earlier=conversation.earlier_turns("build"))
    with failure_area:
        stopped = "The build was stopped. Building again resumes it."
        progress.show_if_failed(BUILD_SLOT, request, stopped)
    is_busy = progress.show_if_running(BUILD_SLOT)
    if progress.job_button("Build study", primary=True, disabled=is_busy or not data):
        in_view = view.current().study
        if not in_view.id and not in_view.model:
            # No study was asked for before, so the new one starts with its default direction.
            st.session_state[open_study.NEXT_DIRECTION] = "auto"
        start_build(request)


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
        help="Pick one, or type a Hugging Face id or a folder. Any causal language model.",
        **bind(form, "model").for_combobox(_SUGGESTED_MODELS, default_model),
    )
    right.selectbox(
        "Data",
        help="starter, classroom and truthfulqa hold true and false answers. quiz has only right "
        "answers: the model writes its own, and gets a confidence. The others hold questions with "
        "and without a false premise. classroom is made for the learned direction. It, quiz and "
        "the starter sets are built in and model-written, and the rest are downloaded. "
        "Or type a path.",
        **bind(form, "data").for_combobox(_SUGGESTED_DATA),
    )


def _file_options(form: BuildForm) -> None:
    """Draw the upload box, the sample size and the seed."""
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
        widgets.sample_size_box(
            "Questions",
            bind(form, "limit"),
            minimum=1,
            help=f"A seeded sample, for a quicker build. At least {limits.MIN_QUESTIONS}.",
        )
    seed = bind(form, "seed").for_input()
    right.number_input("Seed", 0, limits.SEED, help="Draws the sample and the split.", **seed)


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


def start_build(form: BuildForm) -> None:
    """Start the build, and rerun the page. This tab opens the study when it is finished."""
    title = f"{Path(form.model).name or 'The default model'} on {Path(form.data).name}"
    job = progress.start_job(BUILD_SLOT, title, partial(_build, form), form, pausable=False)
    if job:
        view.current().study.build_job = job.id
    progress.rerun_after_start(job)


def _build(form: BuildForm, report: Progress) -> Study:
    """Build the study, and do the slow steps that the Steer page would otherwise wait for."""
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
        report("Choosing α from KL", 0, 0)  # A stage with no steps to count.
        # Steering adds α times a direction to some heads. This call is made for its side effect:
        # it finds the default α by measuring KL divergence, and saves it.
        workbench.steer(study)
    if shipped_offsets(study):  # Offsets are steering vectors that are learned by gradient descent.
        learn(study)  # This copies the offsets that ship with itiviz, and trains nothing.
    return study
