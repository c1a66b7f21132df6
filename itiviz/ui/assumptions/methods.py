"""The controls that describe a checking method. The Assumptions and Benchmark pages share them."""

from collections.abc import Collection
from typing import get_args

import streamlit as st

from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods.method import Method, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.assumptions.methods.table import METHODS
from itiviz.core import limits, settings
from itiviz.data import catalog
from itiviz.ui.shared import demo, shell, text, view, widgets

_NAMING = "Pick one, or type a Hugging Face id, a folder"
_SERVER = "or `server:NAME` for a model at OPENAI_BASE_URL."
_MODELS = {
    "writer": (
        "Writer",
        (settings.CPU_MODEL, settings.GPU_MODEL),
        f"Writes answers; by default SmolLM2. {_NAMING} {_SERVER}",
    ),
    "decomposer": (
        "Decomposer",
        (TUNED,),
        "Lists the assumptions; by default the built-in tuned one, or the writer if that is "
        f"served. {_NAMING} {_SERVER}",
    ),
    "validator": (
        "Validator",
        (settings.ENTAILMENT_MODEL, settings.FAST_ENTAILMENT_MODEL, settings.JUDGE_MODEL),
        "Gives the verdicts; by default DeBERTa-v3-large where evidence is verified, and "
        f"Flan-T5-base where a model is prompted. {_NAMING} {_SERVER}",
    ),
    "embedder": (
        "Embedder",
        (settings.EMBEDDING_MODEL, "intfloat/e5-small-v2", "hkunlp/instructor-large"),
        f"Ranks the sentences of the evidence. {_NAMING}.",
    ),
}


def options() -> None:
    for field, (label, suggested, explained) in _MODELS.items():
        st.selectbox(
            label, help=explained, width=460, **widgets.any_of(field, suggested, "Default")
        )
    st.slider("Sentences of evidence (k)", 1, limits.SENTENCES, **widgets.bound("sentences"))
    st.radio(
        "Search with the",
        horizontal=True,
        **widgets.one_of("query", {each: each for each in get_args(Query)}),
    )
    st.checkbox(
        "Always look for an unspoken belief",
        help="The tuned decomposer otherwise lists one only where it sees one.",
        **widgets.bound("implicit"),
    )


def training(names: Collection[str], *, shows_heads: bool = False) -> None:
    """How cautious the methods of these names are, and what they are fitted on."""
    specs = [METHODS[name] for name in names]
    fine_tunes = any(each.has_step("classify") for each in specs)
    has_heads = shows_heads or any(each.has_step("read_heads") for each in specs)
    with st.container(horizontal=True, gap="medium"):
        if has_heads or any(each.has_step("decompose") for each in specs):
            st.slider(
                "Caution",
                *limits.CAUTION,
                step=0.01,
                help="Something is called false only above this probability. Raise it for fewer "
                "false alarms, and lower it to catch more.",
                **widgets.bound("caution"),
            )
        if (fine_tunes or has_heads) and not demo.on():
            _training_sets(is_supervised=fine_tunes)
        if fine_tunes:
            st.selectbox(
                "Preset",
                help="default: roberta-base with early stopping. paper: roberta-large, 20 epochs.",
                width=160,
                **widgets.one_of("preset", {each: each for each in get_args(Preset)}),
            )


def _training_sets(*, is_supervised: bool) -> None:
    study = shell.current_study()
    own = study and study.kind == "premise"
    default = "The open study" if own else catalog.STARTER_PREMISES
    st.multiselect(
        "Train on" if is_supervised else "Fit the premise heads on",
        placeholder=None if is_supervised else default,
        accept_new_options=True,
        help="The public sets' training splits are downloaded. Or type a premise set's path. "
        "The heads are those of the open study's model.",
        **widgets.some_of("train", ("falseqa", "crepe", catalog.STARTER_PREMISES)),
    )


def summary(*others: str) -> None:
    """What the closed popover would hide."""
    state, default = view.current(), view.View()
    fields = (*others, *_MODELS, "sentences", "query", "implicit")
    changed = [name for name in fields if getattr(state, name) != getattr(default, name)]
    if changed:
        said = (f"{name}: {getattr(state, name)}".replace(": True", ": on") for name in changed)
        text.caption(f"Settings. {' · '.join(said)}")


def chosen(name: str) -> Method:
    state, study = view.current(), shell.current_study()
    return Method(
        name,
        model=state.writer,
        decomposer=state.decomposer,
        validator=state.validator,
        embedder=state.embedder,
        k=state.sentences,
        query=state.query,
        implicit=state.implicit,
        train=state.train,
        preset=state.preset,
        study=study.id if study else None,
        caution=state.caution,
    )
