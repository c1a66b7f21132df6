"""The Evaluate page's Export section: four ways to take the current steering or its study away.

A *steering* adds vectors, its *shift*, to some attention heads, to make a model more truthful. It
may come from a *study*, a model read on a set of true and false answers. The exports are:

1. A steering file, which holds the shift. It can come with a model card for the hub.
2. A GGUF file for llama.cpp, with the shift in its biases.
3. A *baked* model: a transformers folder with the shift in its biases.
4. The open study's report and tables.

The first and last are downloads. A background job writes the others on the server, and also scores
them under the *protocol*, which is the page's choice of test questions and of how they are scored.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import streamlit as st

from itiviz.backend import exporting
from itiviz.core.progress import Progress
from itiviz.figures.report import report
from itiviz.probing.study.study import Study
from itiviz.steering.declining import CANNOT_DECLINE
from itiviz.steering.directions.table import LEARNED
from itiviz.steering.evaluation import single
from itiviz.steering.evaluation.advice import known_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.written_advice import known_written_advice
from itiviz.steering.export import serving
from itiviz.steering.export.biases import SERVING_ADVICE
from itiviz.steering.export.files import file_bytes
from itiviz.steering.export.usage import usage
from itiviz.steering.results import conclusions, sheets, written_advice_text
from itiviz.steering.results.kinds import Baked, Evaluation, Gguf
from itiviz.steering.results.saved import saved_results
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single as single_section
from itiviz.ui.evaluate import work
from itiviz.ui.shared import controls, conversation, permissions, progress, text, view

ExportResult = TypeVar("ExportResult", bound=Evaluation)

_FILE_NAME = "steering.safetensors"
_GGUF_SLOT = "gguf"  # The name under which the GGUF job runs. A slot runs one job at a time.


def show_section(steering: Steering, protocol: Protocol) -> None:
    """Draw the steering's exports. A public, read-only demo does not offer this section."""
    _show_steering_file(steering, protocol)
    _show_gguf(steering, protocol)
    _show_baking(steering, protocol)


def download_button(steering: Steering, *, primary: bool = False) -> None:
    """Draw the button for a steering file, if this visitor may have one. A click makes the file."""
    if not permissions.current().can_use_files:
        return
    label = f"Download the steering at α = {steering.alpha:g}".replace("-", "−")
    if steering.alpha < 0:
        label += f", toward {steering.poles.unwanted}"
    st.download_button(
        label,
        partial(file_bytes, steering, controls.decline_below(steering)),
        _FILE_NAME,
        key="download steering",
        type="primary" if primary else "secondary",
        icon=":material/download:",
        on_click="ignore",
    )


def _hub_button(steering: Steering) -> None:
    if not permissions.current().can_use_files:
        return
    decline_below = controls.decline_below(steering)
    st.download_button(
        "Download it with a model card",
        lambda: sheets.zipped(exporting.hub_files(steering, decline_below)),
        "steering-for-the-hub.zip",
        "application/zip",
        help="Unpack it, and upload its two files to a repository on the Hugging Face hub.",
        on_click="ignore",
    )


def _evaluation_of(steering: Steering, protocol: Protocol) -> Evaluation | None:
    """Return the full evaluation of this very setting, or else the first section's quick one."""
    if evaluation := single.known_evaluation(steering, protocol):
        return evaluation
    advice = known_advice(steering, protocol)
    if advice and advice.evaluation and advice.evaluation.settings[0].alpha == steering.alpha:
        return advice.evaluation
    return None


def _show_steering_file(steering: Steering, protocol: Protocol) -> None:
    """Draw how the steering has scored, its download, and code that uses the file."""
    st.subheader("A steering file")
    evaluation = _evaluation_of(steering, protocol)
    written = known_written_advice(steering, protocol)
    if written and written.alpha == steering.alpha:
        verdict = written_advice_text.verdict(written)
        message = f"{steering.setting}. It was tested by what it writes. {verdict.finding}"
        text.notice(message, "info" if verdict.recommends else "warning")
    elif evaluation:
        # `helps` says whether the steering clearly improved the scores, and `reading` says so in
        # words.
        tone: text.Tone = "info" if evaluation.helps else "warning"
        text.notice(f"{steering.setting}. {evaluation.reading}", tone)
        work.show_judge_agreement(evaluation)
    else:
        message = f"{steering.setting}. It has not been evaluated on these questions."
        text.notice(message, "warning")
    with st.container(horizontal=True):
        download_button(steering, primary=True)
        _hub_button(steering)
    st.caption(
        "It holds the push, the settings and any confidence, and refuses every other model. "
        "Open it on the Steer page, or use it in your own code. These lines print the Steer page's "
        "answer to the question in them, at temperature 0:"
    )
    # The example code repeats the question, options and conversation of this visitor's Steer page.
    state = view.current()
    decoding = replace(state.steer_page.decoding, earlier=conversation.earlier_turns())
    with st.spinner("Waiting for the model…"):
        program = usage(steering, _FILE_NAME, state.question.text.strip(), decoding)
    st.code(program, "python")


def show_study_downloads(study: Study) -> None:
    """Draw the two buttons. Each is given a function, so its file is made only on a click."""
    st.subheader("The open study")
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


def _show_gguf(steering: Steering, protocol: Protocol) -> None:
    """Draw the form that writes a GGUF file, and the last one that was written."""
    st.subheader("A GGUF file, for llama.cpp and Ollama")
    st.caption(
        "A copy of this model's GGUF file, at any quantisation, with the shift in its biases. It "
        "steers the prompt too, so it is measured on its own. Both paths are on the machine that "
        "runs itiviz."
    )
    _show_serving_advice(steering)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        base_path = st.text_input("The model's GGUF file", placeholder="~/models/model-Q4_K_M.gguf")
        new_path = st.text_input("The new file", f"~/{steering.model.short_name}-steered.gguf")
        overwrite = st.checkbox("Overwrite")
        pressed = progress.job_button("Write it", disabled=not base_path)

    def write(on_progress: Progress) -> object:
        return exporting.export_gguf(
            steering, new_path, base_path, protocol, overwrite=overwrite, progress=on_progress
        )

    # The job is tagged with this, so its error is shown only while the same steering is chosen.
    request = (steering.model, steering.setting)
    if pressed:
        progress.start_and_rerun(_GGUF_SLOT, f"Writing {steering.setting}", write, request)
    if not progress.show_if_running(_GGUF_SLOT):
        progress.show_if_failed(_GGUF_SLOT, request)
    job = progress.own_job(_GGUF_SLOT)
    if written := _newest_result(steering, Gguf, job.result if job else None):
        st.html(text.strong(f"Last written: {written.settings[0]}"))
        text.caption(f"{written.path} holds no system prompt: send yours with each chat.")
        st.code(serving.gguf_lines(Path(written.path)), "shell")
        _show_scores(written)


def _show_baking(steering: Steering, protocol: Protocol) -> None:
    """Draw the form that bakes a model, and the last one that was baked."""
    from itiviz.steering.export.baking import biased_config  # Late, because it imports torch.

    st.subheader("A baked model")
    st.caption(
        "A model folder with the shift in its biases, which transformers loads without itiviz. "
        "It steers the prompt too, so it is reloaded, verified and measured on its own."
    )
    biased_config(steering.model)  # Raises if this architecture has no biases to hold the shift.
    _show_serving_advice(steering)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default_folder = f"~/{steering.model.short_name}-steered"
        folder = st.text_input("A new folder on the machine that runs itiviz", default_folder)
        work.start_button(
            "Bake",
            f"Baking {steering.setting}",
            lambda on_progress: exporting.bake(steering, folder, protocol, progress=on_progress),
        )
    work.show_status()
    if baked := _newest_result(steering, Baked, work.last_result()):
        st.html(text.strong(f"Last baked: {baked.settings[0]}"))
        st.code(f"AutoModelForCausalLM.from_pretrained({baked.folder!r})", "python")
        st.code(serving.baked_lines(Path(baked.folder)), "shell")
        _show_scores(baked)


def _show_serving_advice(steering: Steering) -> None:
    """Say what a shift in the biases cannot do.

    Vectors of the kind `LEARNED` were trained with the prompt left unsteered. A bias steers the
    prompt too, so the advice names the kind that is trained for that.
    """
    if not steering.poles.are_named:
        text.caption(CANNOT_DECLINE)
    if steering.direction == LEARNED:
        text.caption(SERVING_ADVICE)


def _newest_result(
    steering: Steering, kind: type[ExportResult], job_result: object
) -> ExportResult | None:
    """Look among the study's saved results. Without a study, only the last job has the result."""
    if steering.study is None:
        return job_result if isinstance(job_result, kind) else None
    for result in saved_results(steering.study):
        if isinstance(result, kind):
            return result
    return None


def _show_scores(export: Evaluation) -> None:
    """Draw an export's scores and its own protocol, as the page may now be set to another one."""
    text.caption(f"How it was tested: {conclusions.of_protocol(export.protocol)}.")
    single_section.show_result(export)
