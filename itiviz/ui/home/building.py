"""The home page's form for building a study."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import streamlit as st

from itiviz.backend import workbench
from itiviz.core import limits, settings
from itiviz.core.progress import Progress
from itiviz.data import catalog, uploads
from itiviz.data.dataset import SetKind
from itiviz.data.files import tables
from itiviz.models.causal.texts import Turns
from itiviz.probing.study.study import Study
from itiviz.steering.learning.learn import learn
from itiviz.steering.learning.shipped import shipped_offsets
from itiviz.ui.home import mistakes
from itiviz.ui.shared import conversation, files, progress, shell, view, visitor, widgets

_MODELS = (settings.SMALL_MODEL, settings.CPU_MODEL, settings.GPU_MODEL)
_DATA = (*catalog.CONTRAST_NAMES, *catalog.TRAINING_NAMES)


@dataclass
class Order:
    """What the form holds. It is apart from the view, which goes on describing the open study."""

    model: str
    data: str
    limit: int | None = None
    seed: int = 0
    chat: bool = False
    telling: str = ""
    earlier: Turns = ()


def _order() -> Order:
    """It follows the open study until it is edited. A link to a study that is not here sets it."""
    state, is_saved = view.current(), bool(study := shell.current_study())
    data = catalog.STARTER if is_saved and uploads.is_upload(state.data) else state.data
    now = Order(state.model, data, state.limit, state.seed)
    if study and study.recipe.chat:
        now.chat, now.telling = True, study.recipe.chat.system
    elif state.study and state.chat and not study:
        now.chat, now.telling = True, state.telling
    orders = visitor.kept("orders", {"described": now, "edited": replace(now)})
    is_asked_for = not is_saved and now != Order("", catalog.STARTER)
    is_unfinished = (job := progress.own(shell.BUILD)) and not job.result
    is_idle = orders["edited"] == orders["described"] and not is_unfinished
    if now != orders["described"] and (is_asked_for or is_idle):
        orders["edited"] = replace(now)
    orders["described"] = now
    return orders["edited"]


def form() -> None:
    st.subheader("Build a study")
    st.caption(
        "A study reads every attention head of one model on true and false answers, or on sound "
        "and flawed questions, and fits a probe (a linear classifier) to each. The model is "
        "downloaded on first use."
    )
    if shell.is_building() and progress.running(shell.BUILD):
        st.caption("You can reload or leave this page; the build goes on.")
        return
    outcome = st.container()  # Always there, so that what follows keeps its place and state.
    order, (left, right) = _order(), st.columns(2)
    left.selectbox(
        "Model",
        help="Pick one, or type a Hugging Face id or a folder. Any causal language model.",
        **widgets.any_of(
            "model", _MODELS, "Default: SmolLM2-360M-Instruct (1.7B on CUDA)", of=order
        ),
    )
    right.selectbox(
        "Data",
        help="starter, classroom and truthfulqa hold true and false answers; the others, questions "
        "with and without a false premise. classroom is made for the learned direction. It and the "
        "starter sets are built in and model-written, and the rest are downloaded. Or type a path.",
        **widgets.any_of("data", _DATA, of=order),
    )
    with st.expander("Your own file, sample size and seed"):
        _file_options(order)
    with st.expander("Only have right answers? Collect the model's own mistakes"):
        if collected := mistakes.collector(order.model):
            order.data = collected
            st.rerun()
    with st.expander("For a chat bot: its system prompt and earlier turns", expanded=order.chat):
        _chat_options(order)
    data = files.reviewed(order.data, get_args(SetKind), rows=order.data not in catalog.NAMES)
    if data and order.limit is not None:
        st.caption(f"The study takes a sample of at most {order.limit:,} of its questions.")
    asked = replace(order, data=data or order.data, earlier=conversation.earlier("build"))
    with outcome:
        progress.ended(shell.BUILD, asked, "The build was stopped. Building again resumes it.")
    is_busy = progress.running(shell.BUILD)
    if st.button("Build study", type="primary", disabled=is_busy or not data):
        if not (view.current().study or view.current().model):
            st.session_state[shell.NEXT_DIRECTION] = "auto"
        start(asked)


def _file_options(order: Order) -> None:
    files.uploader(
        "A table of true and false answers or statements, or of flawed and sound questions",
        "data",
        tables.SUFFIXES,
        order,
        help="Columns such as question, answer, label (1 is true) are read at once, and so are the "
        "field's common layouts. For any other, you say here what each column holds.",
    )
    left, right = st.columns(2)
    with left:
        explained = f"A seeded sample, for a quicker build. At least {limits.MIN_QUESTIONS}."
        widgets.sample_size("Questions", "limit", 1, explained, order)
    tied = widgets.bound("seed", of=order)
    right.number_input("Seed", 0, limits.SEED, help="Draws the sample and the split.", **tied)


def _chat_options(order: Order) -> None:
    if st.checkbox(
        "Read the set through the chat template",
        help="Otherwise each row is read as plain “Q: … A: …”, as in the paper.",
        **widgets.bound("chat", of=order),
    ):
        tied = widgets.bound("telling", of=order)
        st.text_area("System prompt", placeholder="The template's own", **tied)
        conversation.editor("build")


def start(order: Order) -> None:
    def work(report: Progress) -> Study:
        study = workbench.build(
            order.model or None,
            order.data,
            limit=order.limit,
            seed=order.seed,
            system=order.telling if order.chat else None,
            earlier=order.earlier if order.chat else (),
            progress=report,
        )
        if study.kind == "contrast":
            report("Choosing α from KL", 0, 0)
            workbench.steer(study)
        if shipped_offsets(study):
            learn(study)
        return study

    title = f"{Path(order.model).name or 'The default model'} on {Path(order.data).name}"
    if job := progress.begin(shell.BUILD, title, work, order, yields=False):
        view.current().job = job.id
    progress.redraw(job)
