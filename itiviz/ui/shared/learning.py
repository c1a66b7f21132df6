"""The button and progress bar for training a study's offsets.

Offsets are vectors that are added to the outputs of attention heads, to push a model toward true or
false answers. They are learned by gradient descent, once for each *study* (a model probed on a data
set), in a background job that can be stopped and resumed. `direction` names which variant of them
is trained, and `LEARNED` is the usual one.
"""

from functools import partial

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, LEARNED, ensure_trained
from itiviz.steering.learning.offsets import checkpoint_entry
from itiviz.steering.learning.pairs import describe_pairs
from itiviz.ui.shared import permissions, progress, text

_SLOT = "learn"  # The name of this kind of background job, of which one runs at a time.


def explain_missing_offsets(study: Study, direction: str) -> None:
    if direction == LEARNED:
        st.caption("This study has not learned a steering of its own yet.")
    else:
        st.caption("This study has not learned a steering for an exported model yet.")


def offer_training(study: Study, direction: str = LEARNED, *, primary: bool = False) -> None:
    """Draw the button that starts or resumes training, or say why there is none."""
    if not permissions.current().can_run_jobs:  # The app is a public demo.
        st.caption("No steering can be learned in this demo.")
        return
    if study.kind != "contrast":
        st.caption("No steering can be learned in a study without true and false answers.")
        return
    if jobs.running(_SLOT):
        with st.container(width=420):
            progress.show_if_running(_SLOT)
        return
    progress.show_if_failed(_SLOT, study.id, "Stopped. The finished rounds are saved.")
    try:
        st.caption(describe_pairs(study))  # The pairs of true and false answers to train on.
    except ItivizError as error:
        text.notice(str(error), "warning")
        return
    # Unfinished training leaves a checkpoint of the offsets toward true. A variant that also pushes
    # the prompt's tokens (`on_prompt`) has a checkpoint of its own.
    checkpoint = checkpoint_entry(study, "true", DIRECTIONS[direction].on_prompt)
    can_resume = checkpoint.path.exists()
    pressed = progress.job_button(
        "Resume learning" if can_resume else "Learn a steering for this study",
        primary=primary,
        help="Trains on the study's training questions, once. With the default model that takes "
        "up to a quarter of an hour on 2 cores. You can stop and resume it.",
    )
    if pressed:
        work = partial(ensure_trained, direction, study)
        progress.start_and_rerun(_SLOT, f"Learning a steering for {study.title}", work, study.id)
