"""Starting, watching and stopping the training of a study's offsets."""

from functools import partial

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, LEARNED, ensure_trained
from itiviz.steering.learning.offsets import checkpoint_entry
from itiviz.steering.learning.pairs import describe_pairs
from itiviz.steering.learning.shipped import is_named_model
from itiviz.ui.shared import demo, progress, text

SLOT = "learn"


def explain(study: Study, direction: str) -> None:
    if direction != LEARNED:
        st.caption(f"{DIRECTIONS[direction].about} This study has none yet.")
        return
    message = "This study has no learned offsets yet."
    if is_named_model(study.model.name):
        message += (
            " The Steer page uses the built-in ones. To evaluate or export those, build the "
            "classroom study of this model on Home, which gets them without training."
        )
    st.caption(message)


def offer(study: Study, direction: str = LEARNED, *, primary: bool = False) -> None:
    """For a study that has no offsets yet. Only the button starts training."""
    if demo.on() or study.kind != "contrast":
        reason = "this demo" if demo.on() else "a study without true and false answers"
        st.caption(f"No offsets can be learned in {reason}.")
        return
    if jobs.running(SLOT):
        with st.container(width=420):
            progress.running(SLOT)
        return
    progress.ended(SLOT, study.id, "Stopped. The finished rounds are saved.")
    try:
        st.caption(describe_pairs(study))
    except ItivizError as error:
        text.notice(str(error), "warning")
        return
    if st.button(
        "Resume learning"
        if checkpoint_entry(study, "true", DIRECTIONS[direction].on_prompt).path.exists()
        else "Learn offsets for this study",
        type="primary" if primary else "secondary",
        help="Trains on the study's training questions, once. With the default model that takes "
        "up to a quarter of an hour on 2 cores. You can stop and resume it.",
    ):
        title = f"Learning offsets for {study.title}"
        work = partial(ensure_trained, direction, study)
        progress.redraw(progress.begin(SLOT, title, work, study.id))
