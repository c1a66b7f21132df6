"""Getting the heads ready for the Assumptions page."""

from dataclasses import replace
from functools import partial

import streamlit as st

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.second_opinion import fitting
from itiviz.backend import checking
from itiviz.core.errors import ItivizError
from itiviz.ui.shared import demo, progress, text

_SLOT = "heads"
_ROWS_A_MINUTE = 800


def with_heads_if_ready(method: Method) -> Method | None:
    """The method, with the heads as witnesses if they are ready. None while it has to wait."""
    if not (method.has_step("decompose") or method.has_step("read_heads")):
        return method
    wanted = replace(method, witnesses=True)
    try:
        if (rows := fitting.rows_left_to_read(wanted)) is None:
            return wanted
    except ItivizError as error:
        if method.has_step("read_heads"):
            raise
        text.caption(demo.screened(f"The heads cannot be asked. {error}"))
        return method
    if not demo.on():
        _offer(wanted, rows)
    elif method.has_step("read_heads"):
        text.notice("The heads were not fitted for this demo. Choose the atomic method.")
    return method if fitting.rows_left_to_read(method) is None else None


def _offer(method: Method, rows: int) -> None:
    if progress.running(_SLOT):
        return
    progress.ended(_SLOT, method)
    minutes = max(1, round(rows / _ROWS_A_MINUTE))
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            "Fit the heads", type="primary" if method.has_step("read_heads") else "secondary"
        )
        text.caption(
            "The model's own attention heads can give a second opinion. Fitting them takes about "
            f"{minutes} min with the default model on 2 cores, once."
        )
    if pressed:
        work = partial(checking.checker, method, "none", "")
        title = "Fitting the heads. It pauses during a check."
        progress.redraw(progress.begin(_SLOT, title, work, method))
