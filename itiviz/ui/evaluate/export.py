"""Downloads of the setting and the study, and baking."""

import streamlit as st

from itiviz.backend import exporting
from itiviz.figures.report import report
from itiviz.steering.evaluation import single
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.export.files import file_bytes
from itiviz.steering.export.usage import usage
from itiviz.steering.results import sheets
from itiviz.steering.results.kinds import Baked
from itiviz.steering.results.saved import saved_results
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import single as single_section
from itiviz.ui.evaluate import work
from itiviz.ui.shared import text, view

_FILE = "steering.safetensors"


def section(steering: Steering, protocol: Protocol) -> None:
    _steering_file(steering, protocol)
    _study_files(steering)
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
    st.code(usage(steering.model, _FILE, state.question.strip(), state.decoding), "python")


def _study_files(steering: Steering) -> None:
    study = steering.study
    st.subheader("This study")
    st.caption(
        f"Its heads and its saved results, of which there are {len(saved_results(study))}. The "
        "report is one HTML file that opens offline."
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


def _baking(steering: Steering, protocol: Protocol) -> None:
    from itiviz.steering.export.baking import biased_config

    st.subheader("A baked model")
    st.caption(
        "A model folder with the shift in its biases, which transformers loads without itiviz. "
        "It steers the prompt too, so it is reloaded, verified and measured on its own."
    )
    biased_config(steering.model)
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
    for baked in [each for each in saved_results(steering.study) if isinstance(each, Baked)][:1]:
        st.html(text.strong(f"Last baked: {baked.settings[0]}"))
        st.code(f"AutoModelForCausalLM.from_pretrained({baked.folder!r})", "python")
        single_section.figures(baked)
