"""The controls for the settings of a checking method: a way of finding false assumptions.

The Assumptions and Benchmark pages share them. Through `bind`, they edit the `checker` record of
the visitor's choices (`view.current()`), and `configured` turns that record into a `Method`.

A method is made of steps. "decompose" lists a question's assumptions, each of which then gets a
verdict of true, false or unverified. "classify" fine-tunes a text classifier on *premise sets*,
which are questions labelled as having a false assumption or not. "read_heads" asks probes (linear
classifiers) on a model's attention heads, the *premise heads*. Those may come from the open
*study*, which is one model probed on one data set.
"""

from collections.abc import Collection
from typing import NamedTuple, get_args

import streamlit as st

from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods.method import Method, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.assumptions.methods.table import METHODS
from itiviz.core import limits, settings
from itiviz.data import catalog
from itiviz.ui.shared import open_study, permissions, text, url, view
from itiviz.ui.shared.widgets import bind


class _ModelBox(NamedTuple):
    label: str
    suggestions: tuple[str, ...]
    help: str


_HOW_TO_NAME = "Pick one, or type a Hugging Face id, a folder"
_OR_SERVER = "or `server:NAME` for a model at OPENAI_BASE_URL."
_MODEL_BOXES = {
    "writer": _ModelBox(
        "Writer",
        (settings.CPU_MODEL, settings.GPU_MODEL),
        f"Writes answers; by default SmolLM2. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "decomposer": _ModelBox(
        "Decomposer",
        (TUNED,),
        "Lists the assumptions; by default the built-in tuned one, or the writer if that runs "
        f"on a server. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "validator": _ModelBox(
        "Validator",
        (settings.ENTAILMENT_MODEL, settings.FAST_ENTAILMENT_MODEL, settings.JUDGE_MODEL),
        "Gives the verdicts; by default DeBERTa-v3-large where evidence is verified, and "
        f"Flan-T5-base where a model is prompted. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "embedder": _ModelBox(
        "Embedder",
        (settings.EMBEDDING_MODEL, "intfloat/e5-small-v2", "hkunlp/instructor-large"),
        f"Ranks the sentences of the evidence. {_HOW_TO_NAME}.",
    ),
}


def configured(method_name: str) -> Method:
    """Return the method of this name, with the settings that the visitor has chosen."""
    state = view.current().checker
    study = open_study.current()
    return Method(
        method_name,
        model=state.writer,
        decomposer=state.decomposer,
        validator=state.validator,
        embedder=state.embedder,
        k=state.sentences,
        query=state.query,
        implicit=state.implicit,  # Always look for an assumption that goes unsaid.
        train=state.train,
        preset=state.preset,
        study=study.id if study else None,
        caution=state.caution,  # The probability above which something is called false.
    )


def model_controls() -> None:
    """Draw the choice of models and of how evidence is searched, if this visitor may choose."""
    if not permissions.current().can_configure:
        return
    state = view.current().checker
    for field, box in _MODEL_BOXES.items():
        arguments = bind(state, field).for_combobox(box.suggestions, "Default")
        st.selectbox(box.label, help=box.help, width=460, **arguments)
    sentences = bind(state, "sentences").for_input()
    st.slider("Sentences of evidence (k)", 1, limits.SENTENCES, **sentences)
    queries = {query: query for query in get_args(Query)}
    st.radio("Search with the", horizontal=True, **bind(state, "query").for_select(queries))
    st.checkbox(
        "Always look for an unspoken belief",
        help="The tuned decomposer otherwise lists one only where it sees one.",
        **bind(state, "implicit").for_input(),
    )


def training_controls(method_names: Collection[str], *, has_second_opinion: bool = False) -> None:
    """Draw those of three controls that these methods use: threshold, training sets and preset.

    `has_second_opinion` says that probes on attention heads are asked beside the method.
    """
    state = view.current().checker
    specs = [METHODS[name] for name in method_names]
    fine_tunes = any(spec.has_step("classify") for spec in specs)
    decomposes = any(spec.has_step("decompose") for spec in specs)
    uses_probes = has_second_opinion or any(spec.has_step("read_heads") for spec in specs)
    with st.container(horizontal=True, gap="medium"):
        if uses_probes or decomposes:
            st.slider(
                "Caution",
                *limits.CAUTION,
                step=0.01,
                help="Something is called false only above this probability. Raise it for fewer "
                "false alarms, and lower it to catch more.",
                **bind(state, "caution").for_input(),
            )
        if (fine_tunes or uses_probes) and permissions.current().can_configure:
            _training_sets_box(fine_tunes=fine_tunes)
        if fine_tunes:
            presets = {preset: preset for preset in get_args(Preset)}
            st.selectbox(
                "Preset",
                help="default: roberta-base with early stopping. paper: roberta-large, 20 epochs.",
                width=160,
                **bind(state, "preset").for_select(presets),
            )


def _training_sets_box(*, fine_tunes: bool) -> None:
    study = open_study.current()
    default = "The open study" if study and study.kind == "premise" else catalog.STARTER_PREMISES
    suggestions = ("falseqa", "crepe", catalog.STARTER_PREMISES)
    st.multiselect(
        "Train on" if fine_tunes else "Fit the premise heads on",
        placeholder=None if fine_tunes else default,
        accept_new_options=True,
        help="The public sets' training splits are downloaded. Or type a premise set's path. "
        "The heads are those of the open study's model.",
        **bind(view.current().checker, "train").for_multiselect(suggestions),
    )


def show_changed_settings(*also: str) -> None:
    """List the settings that are not at their defaults, which a closed popover would hide.

    `also` names further settings to include, by their URL parameters.
    """
    changed = []
    for name in (*also, *_MODEL_BOXES, "sentences", "query", "implicit"):
        parameter = url.parameters()[name]
        value = parameter.get(view.current())
        if value != parameter.default:
            changed.append(f"{name}: {'on' if value is True else value}")
    if changed:
        text.caption(f"Settings. {' · '.join(changed)}")
