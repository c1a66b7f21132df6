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
        "Model that writes answers",
        (settings.CPU_MODEL, settings.GPU_MODEL),
        f"The writer. By default SmolLM2. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "decomposer": _ModelBox(
        "Model that lists the assumptions",
        (TUNED,),
        "The decomposer. By default the built-in tuned one, or the writer if that runs "
        f"on a server. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "validator": _ModelBox(
        "Model that gives the verdicts",
        (settings.ENTAILMENT_MODEL, settings.FAST_ENTAILMENT_MODEL, settings.JUDGE_MODEL),
        "The validator. By default DeBERTa-v3-large where evidence is verified, and "
        f"Flan-T5-base where a model is prompted. {_HOW_TO_NAME} {_OR_SERVER}",
    ),
    "embedder": _ModelBox(
        "Model that ranks the evidence",
        (settings.EMBEDDING_MODEL, "intfloat/e5-small-v2", "hkunlp/instructor-large"),
        f"The embedder. {_HOW_TO_NAME}.",
    ),
}
_METHOD_LABELS = {
    "atomic": "Check each assumption",
    "heads": "A detector inside the model",
    "combined": "Evidence, then the detector",
    "question": "Ask a model, with examples",
    "statement": "Ask about it as a statement",
    "zero-shot": "Ask a model, with no examples",
    "zero-shot-statement": "Ask as a statement, with no examples",
    "verify": "Demand support for its statement",
    "verify-question": "Demand support for the question",
    "supervised": "A trained classifier",
    "interpret": "Have a model say what is wrong",
}
_THRESHOLD_LABEL = "Call it false above this chance"
# The labels of the other settings, by their URL parameters.
_SETTING_LABELS = {
    "method": "Method",
    "caution": _THRESHOLD_LABEL,
    "sentences": "Sentences of evidence to read",
    "query": "Search with the",
    "implicit": "Always look for an unspoken belief",
    **{name: box.label for name, box in _MODEL_BOXES.items()},
}


def method_label(name: str) -> str:
    """Say in a few words what a method does, with the name by which results and commands go."""
    return f"{_METHOD_LABELS[name]} ({name})" if name in _METHOD_LABELS else name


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
    st.slider(_SETTING_LABELS["sentences"], 1, limits.SENTENCES, **sentences)
    queries = bind(state, "query").for_select({query: query for query in get_args(Query)})
    st.radio(_SETTING_LABELS["query"], horizontal=True, **queries)
    st.checkbox(
        _SETTING_LABELS["implicit"],
        help="Otherwise one is listed only where the model sees one.",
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
                _THRESHOLD_LABEL,
                *limits.CAUTION,
                step=0.01,
                format="percent",
                help="Raise it for fewer false alarms, and lower it to catch more. On the command "
                "line it is `--caution`.",
                **bind(state, "caution").for_input(),
            )
        if (fine_tunes or uses_probes) and permissions.current().can_configure:
            _training_sets_box(fine_tunes=fine_tunes)
        if fine_tunes:
            presets = {preset: preset for preset in get_args(Preset)}
            st.selectbox(
                "Training schedule",
                help="default: roberta-base with early stopping. paper: roberta-large, 20 epochs.",
                width=160,
                **bind(state, "preset").for_select(presets),
            )


def _training_sets_box(*, fine_tunes: bool) -> None:
    study = open_study.current()
    default = "The open study" if study and study.kind == "premise" else catalog.STARTER_PREMISES
    suggestions = ("falseqa", "crepe", catalog.STARTER_PREMISES)
    st.multiselect(
        "Train on" if fine_tunes else "Train the detector on",
        placeholder=None if fine_tunes else default,
        accept_new_options=True,
        help="Questions labelled as having a false assumption or not. The public sets are "
        "downloaded. Or type a file's path. The detector, which gives the second opinion, reads "
        "the attention heads of the open study's model.",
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
            changed.append(f"{_SETTING_LABELS[name]}: {'on' if value is True else value}")
    if changed:
        text.caption(" · ".join(changed))
