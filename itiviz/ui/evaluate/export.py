"""Downloads of the setting and the study, and the exports that serve."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import streamlit as st

from itiviz.backend import exporting
from itiviz.figures.report import report
from itiviz.steering.directions.table import LEARNED
from itiviz.steering.evaluation import single
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.export import serving
from itiviz.steering.export.biases import SERVING_ADVICE
from itiviz.steering.export.files import file_bytes
from itiviz.steering.export.usage import usage
from itiviz.steering.results import conclusions, sheets
from itiviz.steering.results.kinds import Baked, Evaluation, Gguf
from itiviz.steering.results.saved import saved_results
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single as single_section
from itiviz.ui.evaluate import work
from itiviz.ui.shared import conversation, demo, progress, text, view

E = TypeVar("E", bound=Evaluation)

_FILE, _GGUF = "steering.safetensors", "gguf"


def section(steering: Steering, protocol: Protocol) -> None:
    _steering_file(steering, protocol)
    _study_files(steering)
    if not demo.on():
        _gguf(steering, protocol)
    _baking(steering, protocol)


def _steering_file(steering: Steering, protocol: Protocol) -> None:
    st.subheader("A steering file")
    known = single.known_evaluation(steering, protocol)
    verdict = known.reading if known else "It has not been evaluated under this protocol."
    tone: text.Tone = "info" if known and known.helps else "warning"
    text.notice(f"{steering.setting}. {verdict}", tone)
    if known:
        work.judge_note(known)
    with st.spinner("Preparing the file…"):
        content = file_bytes(steering)
    st.download_button(f"Download {_FILE}", content, _FILE, type="primary", on_click="ignore")
    st.caption(
        "It holds the shift, the settings and the model's revision, and refuses any other model. "
        "Open it on the Steer page, or use it in your own code. These lines print the Steer page's "
        "answer to its current question, at temperature 0:"
    )
    state = view.current()
    decoding = replace(state.decoding, earlier=conversation.earlier())
    st.code(usage(steering.model, _FILE, state.question.strip(), decoding), "python")


def _study_files(steering: Steering) -> None:
    study = steering.require_study()
    st.subheader("This study")
    st.caption(
        f"Its heads and its saved results ({len(saved_results(study))}). The report is one HTML "
        "file that opens offline."
    )
    with st.container(horizontal=True):
        st.download_button(
            "Download the report",
            lambda: report(study),
            "report.html",
            "text/html",
            on_click="ignore",
        )
        st.download_button(
            "Download every table",
            lambda: sheets.zipped(sheets.study_sheets(study)),
            "tables.zip",
            "application/zip",
            on_click="ignore",
        )


def _gguf(steering: Steering, protocol: Protocol) -> None:
    st.subheader("A GGUF file, for llama.cpp and Ollama")
    st.caption(
        "A copy of this model's GGUF file, at any quantisation, with the shift in its biases. It "
        "steers the prompt too, so it is measured on its own. Both paths are on the machine that "
        "runs itiviz."
    )
    _serving_advice(steering)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        base = st.text_input("The model's GGUF file", placeholder="~/models/model-Q4_K_M.gguf")
        path = st.text_input("The new file", f"~/{steering.model.short_name}-steered.gguf")
        overwrite = st.checkbox("Overwrite")
        is_asked = st.button("Write it", disabled=not base)
    asked = steering.require_study().id, steering.setting
    write = partial(exporting.export_gguf, steering, path, base, protocol, overwrite=overwrite)
    if is_asked:
        title = f"Writing {steering.setting}"
        progress.redraw(progress.begin(_GGUF, title, lambda report: write(progress=report), asked))
    if not progress.running(_GGUF):
        progress.ended(_GGUF, asked)
    written = _newest(steering, Gguf)
    if written:
        st.html(text.strong(f"Last written: {written.settings[0]}"))
        text.caption(f"{written.path} holds no system prompt: send yours with each chat.")
        st.code(serving.gguf_lines(Path(written.path)), "shell")
        _own_figures(written)


def _baking(steering: Steering, protocol: Protocol) -> None:
    from itiviz.steering.export.baking import biased_config

    st.subheader("A baked model")
    st.caption(
        "A model folder with the shift in its biases, which transformers loads without itiviz. "
        "It steers the prompt too, so it is reloaded, verified and measured on its own."
    )
    biased_config(steering.model)
    _serving_advice(steering)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = st.text_input(
            "A new folder on the machine that runs itiviz",
            f"~/{steering.model.short_name}-steered",
        )
        work.button(
            "Bake",
            f"Baking {steering.setting}",
            lambda progress: exporting.bake(steering, folder, protocol, progress=progress),
        )
    work.status()
    baked = _newest(steering, Baked)
    if baked:
        st.html(text.strong(f"Last baked: {baked.settings[0]}"))
        st.code(f"AutoModelForCausalLM.from_pretrained({baked.folder!r})", "python")
        st.code(serving.baked_lines(Path(baked.folder)), "shell")
        _own_figures(baked)


def _serving_advice(steering: Steering) -> None:
    if steering.direction == LEARNED:
        text.caption(SERVING_ADVICE)


def _newest(steering: Steering, kind: type[E]) -> E | None:
    return next(
        (each for each in saved_results(steering.require_study()) if isinstance(each, kind)), None
    )


def _own_figures(export: Evaluation) -> None:
    """They may be from another protocol than the page now shows, so theirs is named."""
    text.caption(f"Protocol: {conclusions.of_protocol(export.protocol)}.")
    single_section.figures(export)
